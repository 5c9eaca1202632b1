/** The folders of a Claude Code plugin. */

/** What the hooks and servers of the Claude Code plugin in `root` are told of it. */
export function pluginVariables(root: string): Record<string, string> {
  const data = dataFolderOf(root);
  return { CLAUDE_PLUGIN_ROOT: root, ...data && { CLAUDE_PLUGIN_DATA: data } };
}

/** The folder that all versions of a package share, if `root` is an installed copy. */
export function dataFolderOf(root: string): string | undefined {
  const [, packages, slug] = /^(.*[\\/]packages)[\\/]([^\\/]+)-[\da-f]{12}$/.exec(root) ?? [];
  return slug && `${packages}/data/${slug}`;
}
