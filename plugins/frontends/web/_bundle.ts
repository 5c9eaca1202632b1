/** The page's script: made by the build for the single file, and on the first visit in a checkout. */

export async function pageScript(): Promise<string> {
  return await (import.meta.url.endsWith(".js")
    ? Deno.readTextFile(new URL("page.txt", import.meta.url))
    : bundlePage());
}

export async function bundlePage(): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["bundle", "--quiet", "--minify", "--platform=browser", "plugins/frontends/web/_page/main.tsx"],
    cwd: `${import.meta.dirname}/../../..`,
    env: { NO_COLOR: "1" },
  }).output();
  if (!success) throw new Error(`Cannot bundle the page: ${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}
