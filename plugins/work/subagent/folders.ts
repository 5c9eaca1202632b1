export const name = "subagent/folders";

export function apply(): void {}
