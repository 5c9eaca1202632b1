/** Code that runs outside Deno, as one script: made by the build for the single file, and on first use in a checkout. */

export interface Script {
  /** Its path in the project. */
  entry: string;
  /** Its name in the single file. */
  file: string;
  format: "esm" | "cjs";
}

export function scriptText(script: Script): string {
  const isBuilt = import.meta.url.endsWith(".js");
  return isBuilt ? Deno.readTextFileSync(new URL(script.file, import.meta.url)) : bundleScript(script);
}

export function bundleScript({ entry, format }: Script): string {
  const { success, stdout, stderr } = new Deno.Command(Deno.execPath(), {
    args: ["bundle", "--quiet", "--minify", "--platform=browser", `--format=${format}`, entry],
    cwd: `${import.meta.dirname}/../..`,
    env: { NO_COLOR: "1" },
  }).outputSync();
  if (!success) throw new Error(`Cannot bundle ${entry}: ${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}
