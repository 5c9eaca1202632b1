export const name = "packages/cli";

export function apply(): void {}
