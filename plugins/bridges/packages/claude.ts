export const name = "packages/claude";

export function apply(): void {}
