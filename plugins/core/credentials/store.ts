/** Credentials from the environment, then from `credentials.yml` in Tenon's home. */
import { type Context, isRecord, TenonError } from "tenon";
import { parseYaml, stringifyYaml } from "../../../kernel/boot/mod.ts";
import { lockFile, replaceFile, unlessMissing } from "../../../lib/files/mod.ts";
import { type CredentialRecord, type Credentials, isKey } from "./mod.ts";

export const name = "credentials/store";
export const inject = ["app"] as const;

type Text = string | undefined;
type Masking = Context["secrets"];

export async function apply(ctx: Context<typeof inject>): Promise<void> {
  const file = `${ctx.app.home}/credentials.yml`;
  const atStart = await read(file);
  ctx.inject(["secrets"], ({ secrets }) => {
    for (const [name, value] of atStart) {
      if (name.includes("/")) maskRecord(secrets, parseRecord(value));
      else secrets.add(name, value?.trim() ?? "");
    }
  });

  const find: Credentials["resolve"] = async (name) => {
    const given = Deno.env.get(name)?.trim();
    if (given) return { value: given, source: "env" };
    const stored = (await read(file)).get(name)?.trim();
    return stored ? { value: stored, source: "store" } : undefined;
  };

  /** A key may be in a variable of any name, which only its use shows to be secret. */
  const admit = (name: string, value: string): void => {
    checkKey(name, value);
    ctx.get("secrets")?.add(name, value);
  };

  const change = async (name: string, value: string | undefined): Promise<void> => {
    if (Deno.env.get(name)?.trim()) {
      throw new TenonError(
        "CREDENTIAL_SHADOWED",
        `Cannot store ${name}: the environment sets it, and would win. Unset it there first.`,
      );
    }
    if (value) admit(name, value);
    await rewrite(name, () => value);
  };

  async function rewrite(name: string, change: (stored?: string | null) => Text | Promise<Text>): Promise<void> {
    await Deno.mkdir(ctx.app.home, { recursive: true, mode: 0o700 });
    using _lock = await lockFile(`${file}.lock`);
    const stored = await read(file);
    const value = await change(stored.get(name));
    if (value === stored.get(name)) return;
    await replaceFile(file, await stringifyYaml({ ...Object.fromEntries(stored), [name]: value }));
  }

  function admitRecord<T extends CredentialRecord>(text: Text | null, version: number): T | undefined {
    const record = parseRecord(text);
    maskRecord(ctx.get("secrets"), record);
    return record?.version === version ? record as T : undefined;
  }

  ctx.provide("credentials", {
    async resolve(name) {
      const found = await find(name);
      if (found) admit(name, found.value);
      return found;
    },
    async describe(name) {
      const source = (await find(name))?.source;
      return { configured: source !== undefined, source, writable: source !== "env" };
    },
    set: (name, value) => change(name, value.trim()),
    unset: (name) => change(name, undefined),
    record: async (name, version) => admitRecord((await read(file)).get(name), version),
    async update(name, version, change) {
      let text: Text;
      await rewrite(name, async (stored) => text = JSON.stringify(await change(admitRecord(stored, version))));
      return admitRecord(text, version);
    },
  });
}

function parseRecord(text: Text | null): CredentialRecord | undefined {
  try {
    const record = JSON.parse(text ?? "");
    return isRecord(record.secrets) ? record : undefined;
  } catch {
    return undefined; // Absent, or spoilt by hand. Its owner asks for it again.
  }
}

function maskRecord(secrets: Masking | undefined, record?: CredentialRecord): void {
  for (const [name, value] of Object.entries(record?.secrets ?? {})) secrets?.add(name, String(value));
}

function checkKey(name: string, value: string): void {
  if (isKey(value)) return;
  throw new TenonError(
    "INVALID_CREDENTIAL",
    `${name} holds a part that no key has, such as quotes, its own name, a line break or a full-width character. ` +
      "Paste the key alone.",
  );
}

async function read(file: string): Promise<Map<string, string | null>> {
  const stat = unlessMissing(() => Deno.statSync(file));
  if (!stat) return new Map();
  if ((stat.mode ?? 0) & 0o077 && Deno.build.os !== "windows") {
    throw new TenonError("INVALID_CONFIG", `Other users can reach ${file}; run: chmod 600 "${file}"`);
  }
  // The parser's own message may quote a secret, so only its position is kept.
  const malformed = (line = "") =>
    new TenonError("INVALID_CONFIG", `${file}${line}: expected lines of the form NAME: "value".`);
  const stored = await parseYaml(Deno.readTextFileSync(file), file).catch(({ message }: Error) => {
    throw malformed(message.slice(file.length).match(/^:\d+/)?.[0]);
  }) ?? {};
  if (isRecord(stored) && Object.values(stored).every((value) => typeof value === "string" || value === null)) {
    return new Map(Object.entries(stored as Record<string, string | null>));
  }
  throw malformed();
}
