/**
 * The kernel tells a refusal to the command alone. So it is found in what the command printed, checked against the
 * bounds, and put to the model with the narrowest grant that would do.
 */
import { realPath } from "../../../kernel/boot/mod.ts";
import { userHome } from "../../../lib/settings/mod.ts";
import type { Backend, Plan } from "./_backends.ts";
import { look } from "./_entries.ts";
import { aboutFiles } from "./_file_refusals.ts";
import { access, ask, EVERYTHING, permission } from "./_ways_out.ts";
import type { Policy, Printed, Refusal } from "./mod.ts";

export interface Scene extends Pick<Plan, "bounds" | "layout"> {
  policy: Policy;
  backend: Backend;
  /** Tenon's, which no narrow grant opens. */
  home: string;
}

const EXAMINED_CHARS = 50_000;
const OFFLINE =
  /network is unreachable|not resolve|name resolution|name or service not known|EAI_AGAIN|ENOTFOUND|ENETUNREACH|UnknownHost/i;
/** The last is all that pip says. */
const UNANSWERED =
  /refused|(couldn't|failed to|could not) connect|(socket|connect):? (EACCES|permission denied)|\(from versions: none\)/i;
/** How tools say that they could not sign in, and where they keep what they need for it. */
const SIGN_INS: [RegExp, string[]][] = [
  [/Permission denied \(.*publickey|Host key verification failed|No private key found/, [".ssh"]],
  [/could not read (Username|Password) for|gh auth login/, [".git-credentials", ".netrc", ".config/gh"]],
  [/npm (ERR!|error) code (E401|ENEEDAUTH)/, [".npmrc"]],
  [/gpg failed to sign/, [".gnupg"]],
];

export function refusalsIn(printed: Printed, scene: Scene): Refusal[] {
  const stdout = printed.stdout.slice(-EXAMINED_CHARS);
  const stderr = printed.stderr.slice(-EXAMINED_CHARS);
  // The output of a command that went well may only quote an error, as a search does.
  const errors = printed.failed || /2>&1|\|&/.test(printed.command) ? `${stdout}\n${stderr}` : stderr;
  const files = [...aboutFiles(printed, `${stdout}\n${stderr}`, errors, scene), ...aboutSigningIn(errors, scene)];
  const network = scene.bounds.network ? [] : aboutNetwork(errors, scene);
  return [
    ...network.map((message) => ({ denied: "network" as const, message })),
    ...files.map((message) => ({ denied: "files" as const, message })),
  ];
}

function aboutSigningIn(errors: string, { policy, bounds }: Scene): string[] {
  const stores = SIGN_INS.flatMap(([pattern, names]) => pattern.test(errors) ? names : [])
    .map((name) => realPath(`${userHome()}/${name}`)).filter((path) => bounds.hidden.includes(path) && look(path));
  if (stores.length === 0) return [];
  return [
    `The ${policy.mode} sandbox hides ${stores.join(", ")}. ` +
    ask(access(stores), `${EVERYTHING} if it takes the user's agent or keychain`),
  ];
}

function aboutNetwork(errors: string, { policy, backend }: Scene): string[] {
  const sandbox = `The ${policy.mode} sandbox`;
  const unanswered = errors.split("\n").filter((line) => UNANSWERED.test(line));
  const everyHost = permission("network");
  if (backend.loopback === "none") {
    if (!OFFLINE.test(errors) && unanswered.length === 0) return [];
    const limit = "With Landlock it has no loopback and cannot allow single hosts";
    return [`${sandbox} blocked the network. ${limit}. ${ask(everyHost)} The user can allow it with --network.`];
  }
  const local = backend.loopback === "private"
    ? unanswered.filter((line) => /localhost|127\.0\.0\.1|::1/.test(line))
    : [];
  const ports = local.length ? new Set(local.join(" ").match(/\d+/g)).intersection(usersPorts()) : [];
  const hosts = [...ports].map((port) => `localhost:${port}`);
  if (hosts.length) {
    const flag = `The user can allow it with --network=${hosts.join(",")}.`;
    return [
      `${sandbox} has a localhost of its own, and ${hosts.join(", ")} is the user's. ${ask(access(hosts))} ${flag}`,
    ];
  }
  if (!OFFLINE.test(errors)) return [];
  return [
    `${sandbox} reaches other hosts only through the proxy in $HTTPS_PROXY, which this did not use. ${ask(everyHost)}`,
  ];
}

/** The ports on which something listens outside the sandbox, by Linux's own tables. */
function usersPorts(): Set<string> {
  const tables = ["tcp", "tcp6"].filter((name) => look(`/proc/net/${name}`));
  const listening = tables.map((name) => Deno.readTextFileSync(`/proc/net/${name}`)).join().matchAll(
    /:(\w{4}) \S+ 0A /g,
  );
  return new Set(listening.map(([, hex]) => String(parseInt(hex, 16))));
}
