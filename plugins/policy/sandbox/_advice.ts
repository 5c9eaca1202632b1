/** Why bubblewrap does not work on this machine, and the way to mend that. */

const APPARMOR = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const PROFILE = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }";

/** `problem` is what its probe said. */
export function bubblewrapAdvice(problem: string): string {
  if (!/\bbwrap: /.test(problem)) return "Install bubblewrap.";
  if (!isRestricted()) return "Allow bubblewrap user namespaces, which a container may forbid.";
  return "AppArmor keeps user namespaces from bubblewrap, as on Ubuntu 24.04. To allow them, run:\n" +
    `echo '${PROFILE}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`;
}

function isRestricted(): boolean {
  try {
    return Deno.readTextFileSync(APPARMOR).trim() === "1";
  } catch {
    return false;
  }
}
