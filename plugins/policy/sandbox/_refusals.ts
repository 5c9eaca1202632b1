/**
 * The kernel tells a refusal to the command alone. So it is found in what the command printed, checked against the
 * bounds, and put to the model with the narrowest grant that would do.
 */
import { realPath, resolvePath } from "../../../kernel/boot/mod.ts";
import { userHome } from "../../../lib/settings/mod.ts";
import type { Backend, Plan } from "./_backends.ts";
import { verdictOn } from "./_bounds.ts";
import { look } from "./_entries.ts";
import { banOn } from "./_files.ts";
import { checkoutOf } from "./_repositories.ts";
import { type Policy, type Printed, type Refusal, within } from "./mod.ts";

export interface Scene extends Pick<Plan, "bounds" | "layout"> {
  policy: Policy;
  backend: Backend;
  /** Tenon's, which no narrow grant opens. */
  home: string;
}

const EXAMINED_CHARS = 50_000;
const MAX_COMPLAINTS = 40;
const MAX_REFUSALS = 3;

const COMPLAINT =
  /read-only file system|resource busy|permission denied|operation not permitted|n[o']t writable|no such file/gi;
/** Something quoted; what comes before the last colon, which may hold spaces; or a word with a slash in it. */
const PATH = /['‘"`]([^'’"`\n]+)['’"`]|(\.{0,2}\/[^'"`:]*|[^\s'’"`:]+)(?=: *$)|([^\s'‘"`:=(]*\/[^\s'’"`:,)]*)/g;
const OFFLINE =
  /network is unreachable|not resolve|name resolution|name or service not known|EAI_AGAIN|ENOTFOUND|ENETUNREACH|UnknownHost/i;
const UNANSWERED = /refused|(couldn't|failed to|could not) connect|(socket|connect):? (EACCES|permission denied)/i;
/** How tools say that they could not sign in, and where they keep what they need for it. */
const SIGN_INS: [RegExp, string[]][] = [
  [/Permission denied \(.*publickey|Host key verification failed/, [".ssh"]],
  [/could not read (Username|Password) for|gh auth login/, [".git-credentials", ".netrc", ".config/gh"]],
  [/npm (ERR!|error) code (E401|ENEEDAUTH)/, [".npmrc"]],
  [/gpg failed to sign/, [".gnupg"]],
];

export function refusalsIn(printed: Printed, scene: Scene): Refusal[] {
  const stdout = printed.stdout.slice(-EXAMINED_CHARS);
  const stderr = printed.stderr.slice(-EXAMINED_CHARS);
  // The output of a command that went well may only quote an error, as a search does.
  const errors = printed.failed || /2>&1|\|&/.test(printed.command) ? `${stdout}\n${stderr}` : stderr;
  const files = [...aboutFiles(`${stdout}\n${stderr}`, errors, printed.cwd, scene), ...aboutSigningIn(errors, scene)];
  const network = scene.bounds.network ? [] : aboutNetwork(errors, scene);
  return [
    ...network.map((message) => ({ denied: "network" as const, message })),
    ...files.map((message) => ({ denied: "files" as const, message })),
  ];
}

function ask(...ways: string[]): string {
  return `If it is needed, repeat the call with a justification and ${ways.join(", or else with ")}.`;
}

const access = (entries: readonly string[]) => `sandbox_access ${JSON.stringify(entries)}`;
const permission = (level: string) => `sandbox_permissions "${level}"`;

function aboutFiles(text: string, errors: string, cwd: string, scene: Scene): string[] {
  const { policy, bounds, layout, backend } = scene;
  const sandbox = `The ${policy.mode} sandbox`;
  const everything = permission("danger-full-access");
  const guarded = [...layout.mounts].flatMap(([path, kind]) => kind === "write" || kind === "show" ? [] : path);
  const messages = new Set<string>();
  const folders = new Set<string>();

  for (const { words, line, names } of complaintsIn(text)) {
    const isWrite = backend.denial.test(words) || /writable/i.test(words);
    if (!errors.includes(line) && !/read-only/i.test(words)) continue;
    // Git names files from the top of its work tree.
    const top = /unable to (unlink|create)|cannot create directory at/.test(line) && checkoutOf(cwd)?.workTree;
    const paths = names.map((name) => realPath(resolvePath(top || cwd, name)));
    const [path] = paths;
    if (!path) continue;
    const ban = banOn(policy, isWrite ? "write" : "read", path);
    const verdict = verdictOn(bounds, isWrite ? "write" : "read", path);
    const isWritable = (each: string) => bounds.writable.some((root) => within(root, each));
    const held = guarded.find((other) =>
      paths.filter(isWritable).some((each) => within(each, other) || within(other, each))
    );
    if (ban) messages.add(ban);
    else if (verdict === "hidden") {
      if (!look(path)) continue;
      const canOpen = !within(scene.home, path);
      messages.add(`${sandbox} hides ${path}. ${ask(...canOpen ? [access([path])] : [], everything)}`);
    } else if (!isWrite) continue;
    else if (verdict === "outside") folders.add(top || narrowestFor(path, line));
    else if (verdict || held) {
      const what = `${sandbox} protects ${verdict ? path : held}, as it decides what runs outside the sandbox`;
      messages.add(`${what}; nor can a folder that holds it be moved or removed. ${ask(everything)}`);
    }
  }

  const isInWorkspace = [...folders].every((folder) => within(policy.workspace, folder));
  const wider = policy.mode === "read-only" && isInWorkspace ? permission("workspace-write") : everything;
  const named = [...folders].filter((folder) =>
    ![...folders].some((other) => other !== folder && within(other, folder))
  );
  if (named.length) {
    const flag = policy.mode === "read-only" ? "" : ` The user can open it for a whole run with --add-dir ${named[0]}.`;
    const some = named.slice(0, MAX_REFUSALS);
    messages.add(`${sandbox} blocked a write in ${some.join(", ")}. ${ask(access(some), wider)}${flag}`);
  }
  if (messages.size === 0 && (backend.denial.test(errors) || /permission denied(?! \()/i.test(errors))) {
    messages.add(`${sandbox} may have blocked this. Temp files go in $TMPDIR. ${ask(wider)}`);
  }
  const stale =
    "The files that git could not replace now show as changed. Before any commit, git restore them in such a call.";
  return [
    ...[...messages].slice(-MAX_REFUSALS),
    ...messages.size && /unable to unlink old/.test(errors) ? [stale] : [],
  ];
}

/** Each error about a file, with the names around it, the likeliest first. Some tools give the name a few lines above. */
function* complaintsIn(text: string): Generator<{ words: string; line: string; names: string[] }> {
  const namesIn = (part: string) => Array.from(part.matchAll(PATH), (match) => match[1] ?? match[2] ?? match[3]);
  for (const { 0: words, index } of [...text.matchAll(COMPLAINT)].slice(-MAX_COMPLAINTS)) {
    const above = text.slice(Math.max(0, index - 600), index);
    const before = above.slice(above.lastIndexOf("\n") + 1);
    const after = text.slice(index + words.length, index + 600).split("\n")[0];
    const near = [...namesIn(after), ...namesIn(before).reverse()].filter((name) => !/^(E[A-Z]+|.*Error)$/.test(name));
    const names = near.length ? near : namesIn(above).filter((name) => name.startsWith("/")).slice(-1);
    yield { words, line: before + words + after, names };
  }
}

/** The folder that a write of `path` needs. In the user's own folder, which holds everything, just that entry. */
function narrowestFor(path: string, line: string): string {
  const parent = resolvePath(path, "..");
  if (look(path)?.isDirectory) return path;
  if (!look(parent)) return narrowestFor(parent, "directory");
  const isTooWide = within(parent, realPath(userHome()));
  // A missing path is granted as a new folder.
  return isTooWide && (look(path) || /mkdir|director/i.test(line)) ? path : parent;
}

function aboutSigningIn(errors: string, { policy, bounds }: Scene): string[] {
  const stores = SIGN_INS.flatMap(([pattern, names]) => pattern.test(errors) ? names : [])
    .map((name) => realPath(`${userHome()}/${name}`)).filter((path) => bounds.hidden.includes(path) && look(path));
  if (stores.length === 0) return [];
  return [
    `The ${policy.mode} sandbox hides ${stores.join(", ")}. ` +
    ask(access(stores), `${permission("danger-full-access")} if it takes the user's agent or keychain`),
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
