/** What an author needs away from a checkout: a bundle to start from, and Tenon's types and modules. */
import { basename, dirname } from "node:path";
import { TenonError } from "tenon";
import { codeFolder, entryCommand } from "../../../kernel/boot/mod.ts";
import { unlessMissing } from "../../../lib/files/mod.ts";
import { removeFolder, slugOf } from "./_store.ts";
import { SDK, starter, testing } from "./_templates.ts";

export async function scaffold(folder: string, takenIds: readonly string[]): Promise<void> {
  const name = slugOf(basename(folder));
  // It is also the start of a tool's name and of a command's.
  if (!/^[a-z][a-z\d-]{0,47}$/.test(name)) {
    throw new TenonError(
      "USAGE",
      `Name it with a-z, digits and "-", starting with a letter, in at most 48 characters.`,
    );
  }
  if (takenIds.includes(name)) throw new TenonError("USAGE", `"${name}" is one of Tenon's own ids; choose another.`);
  const existing = unlessMissing(() => Deno.statSync(folder));
  if (existing && (!existing.isDirectory || [...Deno.readDirSync(folder)].some(({ name }) => name !== ".git"))) {
    throw new TenonError("USAGE", `${folder} is already there, and not an empty folder; choose another name.`);
  }
  await writeSdk(folder);
  writeAll(folder, starter(name));
}

export async function writeSdk(folder: string): Promise<void> {
  const command = Deno.build.standalone ? [Deno.execPath()] : entryCommand(new URL(Deno.mainModule));
  const files = { ...JSON.parse(await sdkText()), "testing.ts": testing(command), ".gitignore": "*\n" };
  removeFolder(`${folder}/${SDK}`);
  writeAll(`${folder}/${SDK}`, files);
}

/** The single file carries what a checkout has to make. */
async function sdkText(): Promise<string> {
  if (import.meta.url.endsWith(".js")) return Deno.readTextFile(new URL("sdk.txt", import.meta.url));
  const args = ["run", "-A", "scripts/sdk.ts"];
  const { success, stdout } = await new Deno.Command(Deno.execPath(), { args, cwd: codeFolder(), stderr: "inherit" })
    .output();
  if (!success) throw new Error("Cannot make the types from this checkout.");
  return new TextDecoder().decode(stdout);
}

function writeAll(folder: string, files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    Deno.mkdirSync(dirname(`${folder}/${path}`), { recursive: true });
    Deno.writeTextFileSync(`${folder}/${path}`, text);
  }
}
