/** The person's own editor and clipboard. They are on this machine, wherever the agent works. */
import { type Context, inert, TenonError } from "tenon";
import { inheritable } from "../../machines/subprocess/mod.ts";

type Ctx = Context<["app"]>;

const CLIPBOARD_MS = 5000;
const WINDOWS_IMAGE = "Add-Type -A System.Windows.Forms; $s = [IO.MemoryStream]::new(); " +
  "[Windows.Forms.Clipboard]::GetImage().Save($s, 'Png'); $s.WriteTo([Console]::OpenStandardOutput())";
const MAC_IMAGE = "osascript -e 'the clipboard as «class PNGf»' | sed 's/.*PNGf//; s/»//' | xxd -r -p";

/** Resolves to `text` as the person saved it. The editor has the terminal until then. */
export async function edit(ctx: Ctx, text: string): Promise<string> {
  const isWindows = Deno.build.os === "windows";
  const editor = Deno.env.get("VISUAL") || Deno.env.get("EDITOR") || (isWindows ? "notepad" : "vi");
  // Not in the temporary folder, which commands may be able to write.
  await Deno.mkdir(ctx.app.home, { recursive: true });
  const file = await Deno.makeTempFile({ dir: ctx.app.home, prefix: "message-", suffix: ".md" });
  try {
    await Deno.writeTextFile(file, text);
    // As in git, the variable is a piece of shell, such as `code --wait`.
    const argv = isWindows ? ["cmd", "/c", ...editor.split(" "), file] : ["sh", "-c", `${editor} "$1"`, "sh", file];
    const { code } = await start(ctx, argv, {}).status;
    if (code === 0) return (await Deno.readTextFile(file)).replace(/^\ufeff/, "").replaceAll("\r\n", "\n").trimEnd();
    const advice = code === 127 ? " Set VISUAL or EDITOR to an editor that is installed." : "";
    throw new TenonError(
      "EDITOR_FAILED",
      `${editor} ended with exit code ${code}, so the message is as it was.${advice}`,
    );
  } finally {
    await Deno.remove(file).catch(() => {});
  }
}

/** Whether a program took it. Over SSH, this machine's clipboard is not the person's. */
export async function copy(ctx: Ctx, text: string): Promise<boolean> {
  const isHere = !Deno.env.has("SSH_CONNECTION");
  const programs = [
    isHere && Deno.build.os === "darwin" && ["pbcopy"],
    Deno.env.get("WAYLAND_DISPLAY") && ["wl-copy"],
    Deno.env.get("DISPLAY") && ["xclip", "-selection", "clipboard"],
    // By default tmux ignores a pane's own request to set the clipboard.
    Deno.env.get("TMUX") && ["tmux", "load-buffer", "-w", "-"],
  ];
  return await firstThatWorks(programs, async (argv) => {
    const child = start(ctx, argv, { stdin: "piped", stdout: "null", ...quietly() });
    await new Blob([inert(text)]).stream().pipeTo(child.stdin);
    return (await child.status).success || undefined;
  }) ?? false;
}

export async function pastedImage(ctx: Ctx): Promise<Uint8Array> {
  const programs = [
    Deno.build.os === "darwin" && ["sh", "-c", MAC_IMAGE],
    Deno.env.get("WAYLAND_DISPLAY") && ["wl-paste", "--type", "image/png"],
    Deno.env.get("DISPLAY") && ["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
    (Deno.build.os === "windows" || Deno.env.get("WSL_DISTRO_NAME")) &&
    ["powershell.exe", "-NoProfile", "-Command", WINDOWS_IMAGE],
  ];
  const image = await firstThatWorks(programs, async (argv) => {
    const { stdout } = await start(ctx, argv, { stdin: "null", stdout: "piped", ...quietly() }).output();
    // An owner of the clipboard may answer with text, whatever it was asked for.
    return String.fromCharCode(...stdout.subarray(1, 4)) === "PNG" ? stdout : undefined;
  });
  if (image) return image;
  const needs = Deno.build.os === "linux" ? " Reading one takes a desktop with wl-paste or xclip." : "";
  throw new TenonError("NO_IMAGE", `No image was found on the clipboard.${needs} Pasting an image's path attaches it.`);
}

async function firstThatWorks<T>(
  programs: readonly (string[] | false | "" | undefined)[],
  use: (argv: string[]) => Promise<T | undefined>,
): Promise<T | undefined> {
  for (const argv of programs) {
    const value = argv && await use(argv).catch(() => undefined);
    if (value) return value;
  }
}

function quietly(): Deno.CommandOptions {
  return { stderr: "null", signal: AbortSignal.timeout(CLIPBOARD_MS) };
}

function start({ app }: Ctx, [command, ...args]: string[], options: Deno.CommandOptions): Deno.ChildProcess {
  app.grants?.check("run", command);
  return new Deno.Command(command, { args, env: inheritable(Deno.env.toObject()), clearEnv: true, ...options }).spawn();
}
