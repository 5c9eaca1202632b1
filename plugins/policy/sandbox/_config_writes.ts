/** Git changes its config by renaming `config.lock` over it, which the sandbox forbids. So it is done here, outside. */
import {
  closeSync,
  constants,
  fstatSync,
  openSync,
  readFileSync,
  truncateSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { isHarmlessChange } from "./_git_config.ts";

const MAX_BYTES = 2 ** 22;

/** Says whether the change was harmless, and so made. */
export function replaceConfig(config: string): boolean {
  const before = textOf(config);
  const after = textOf(`${config}.lock`);
  if (!isHarmlessChange(before, after)) return false;
  // In place, since a mount guards this very file. The padding keeps a reader from seeing the end of the old text.
  writeFileSync(config, after.padEnd(before.length, "\n"), { encoding: "latin1", flag: "r+" });
  truncateSync(config, after.length);
  unlinkSync(`${config}.lock`);
  return true;
}

/** A character for each byte. A command could have left a link or a pipe there. */
function textOf(path: string): string {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const info = fstatSync(file);
    if (!info.isFile() || info.size > MAX_BYTES) throw new Error(`${path} is no config file.`);
    return readFileSync(file, "latin1");
  } finally {
    closeSync(file);
  }
}
