/** Which tests this machine has the programs for. */
import { existsSync, globSync, readFileSync, statSync } from "node:fs";

const REQUIRED = ["bwrap", "git", "python3", "curl", "openssl", "unzip", "ps", "nsenter"];

/** By program, what a test file that needs it has in its path or its text. */
const OPTIONAL: Record<string, RegExp> = {
  pwsh: /shell\/pwsh_test/,
  chromium: /^tests\/web\/|playwright|\/web\/support\.ts"/,
  sshd: /\/(sshd|worlds)\.ts"/,
  initdb: /support\/postgres\.ts"/,
  ...Object.fromEntries(["zsh", "fish"].map((shell) => [shell, /e2e\/boot_test/])),
  ...Object.fromEntries(["go", "cargo", "npm", "pip3"].map((manager) => [manager, /e2e\/sandbox_test/])),
};

/** The test files among `paths` that can run, and a line for each program that keeps some from running. */
export function testFiles(paths: readonly string[]): { files: string[]; leftOut: string[] } {
  const lacking = REQUIRED.filter((program) => !has(program));
  if (lacking.length) {
    throw new Error(`The tests need ${lacking.join(", ")}; install that, or run them with sudo at hand.`);
  }
  let files = paths.flatMap((path) => statSync(path).isDirectory() ? globSync(`${path}/**/*_test.ts`).sort() : path);
  const leftOut: string[] = [];
  for (const [program, sign] of Object.entries(OPTIONAL).filter(([program]) => !has(program))) {
    const needing = files.filter((file) => sign.test(`${file}\n${readFileSync(file, "utf8")}`));
    if (needing.length) leftOut.push(`Left out, for want of ${program}: ${needing.join(", ")}`);
    files = files.filter((file) => !needing.includes(file));
  }
  return { files, leftOut };
}

/** Debian keeps PostgreSQL's programs off the PATH. */
function has(program: string): boolean {
  const folders = [...Deno.env.get("PATH")!.split(":"), ...globSync("/usr/lib/postgresql/*/bin")];
  return folders.some((folder) => existsSync(`${folder}/${program}`));
}
