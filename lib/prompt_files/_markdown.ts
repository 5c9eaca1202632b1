/** Markdown with its fenced blocks, code spans and comments taken out: the part in which `@path` names a file. */
export function withoutCode(markdown: string): string {
  let fence: string | undefined;
  const prose = markdown.split("\n").filter((line) => {
    const marks = /^\s*(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
    const wasOpen = fence !== undefined;
    if (!wasOpen) fence = marks;
    else if (marks?.startsWith(fence!) && line.trim() === marks) fence = undefined;
    return !wasOpen && !marks;
  });
  return prose.join("\n").replace(/``.{1,999}?``|`[^`\n]*`|<!--[^]*?(-->|$)/g, " ");
}
