/** A model cannot tell a narrow space from a plain one, or a composed letter from its two parts. */
import { codeOf, messageOf, TenonError } from "tenon";
import type { Fs } from "./mod.ts";

/** Throws `error`. If it says that `real` is missing, and a path that looks the same is there, it names that one. */
export async function throwWithLookAlike(
  error: unknown,
  fs: Fs,
  real: string,
  denial?: (path: string) => string | undefined,
): Promise<never> {
  const twin = codeOf(error) === "FS_NOT_FOUND" && await lookAlike(fs, real, denial).catch(() => undefined);
  if (!twin || twin === real) throw error;
  throw new TenonError("FS_NOT_FOUND", `${messageOf(error)} ${nameTwin(twin)}`, { cause: error });
}

/** Throws if making `real` would put a name beside one of the same letters, composed another way. */
export async function refuseTwin(fs: Fs, real: string, denial: (path: string) => unknown): Promise<void> {
  for (let path = real; /[^ -~]/.test(path) && !await fs.stat(path); path = path.slice(0, path.lastIndexOf("/"))) {
    const slash = path.lastIndexOf("/");
    for (const twin of ["NFC", "NFD"].map((form) => path.slice(0, slash) + path.slice(slash).normalize(form))) {
      if (twin === path || denial(twin) || !await fs.stat(twin)) continue;
      throw new TenonError("FS_LOOK_ALIKE", `${path} was not made. ${nameTwin(twin)}`);
    }
  }
}

function nameTwin(twin: string): string {
  const escape = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `There is one that looks the same; as JSON, its path is ${JSON.stringify(twin).replace(/[^ -~]/g, escape)}`;
}

async function lookAlike(fs: Fs, real: string, denial?: (path: string) => unknown): Promise<string | undefined> {
  if (await fs.stat(real)) return real;
  const slash = real.lastIndexOf("/");
  const folder = await lookAlike(fs, real.slice(0, slash) || "/", denial);
  if (!folder || denial?.(folder)) return undefined;
  const wanted = appearanceOf(real.slice(slash + 1));
  const twins = (await fs.listDir(folder)).filter(({ name }) => appearanceOf(name) === wanted);
  return twins.map(({ name }) => `${folder.replace(/\/$/, "")}/${name}`).find((path) => !denial?.(path));
}

function appearanceOf(name: string): string {
  return name.normalize("NFKC").toLowerCase()
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .replace(/\p{Quotation_Mark}/gu, "'")
    .replace(/\p{Dash}/gu, "-")
    .replace(/\s+/g, " ")
    .trim();
}
