/** Git's own files, read without git, which may not be installed. Nothing here touches a disk. */

export { readGitDir, type Reading, readRepository, type Repository, settingsNamed } from "./_repository.ts";
export { parseIndex, stagedIn, type Tracks, tracksOf } from "./_index.ts";
