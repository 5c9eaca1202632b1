/** Programs and builtins whose arguments can be further commands, or can change what a later command means. */

const SHELLS = "sh bash dash zsh ksh ash csh tcsh fish pwsh powershell busybox";
const LAUNCHERS = "sudo doas su runuser pkexec env nohup nice ionice chrt taskset setsid stdbuf timeout time watch " +
  "xargs parallel flock chroot unshare nsenter strace ltrace script ssh";
const BUILTINS = ". source eval exec command builtin trap coproc alias hash enable export declare typeset local " +
  "readonly unset set shopt let read mapfile readarray getopts wait jobs fc bind compgen complete";
const ALWAYS = new Set(`${SHELLS} ${LAUNCHERS} ${BUILTINS}`.split(" "));

/** These are harmless without such an option. After `-v`, bash evaluates a subscript: `test -v 'a[$(rm x)]'`. */
const WITH_OPTION = new Map([
  ["find", /^-(exec|ok)/],
  ["printf", /^-v/],
  ["test", /^-v/],
  ["[", /^-v/],
]);

export function baseName(program: string): string {
  return program.slice(program.lastIndexOf("/") + 1);
}

/** With `hasGlob`, a file's name could turn out to be any option. */
export function isWrapper([program, ...args]: readonly string[], hasGlob = false): boolean {
  const name = baseName(program);
  const option = WITH_OPTION.get(name);
  return option ? hasGlob || args.some((arg) => option.test(arg)) : ALWAYS.has(name);
}
