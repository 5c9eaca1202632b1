/** How a refusal words what the model can ask for. */

export const EVERYTHING = permission("danger-full-access");

/** The narrowest comes first. */
export function ask(...ways: string[]): string {
  return `If it is needed, repeat the call with a justification and ${ways.join(", or else with ")}.`;
}

export function access(entries: readonly string[]): string {
  return `sandbox_access ${JSON.stringify(entries)}`;
}

export function permission(level: string): string {
  return `sandbox_permissions "${level}"`;
}
