/** From a command's complaints about files to what the sandbox kept from it, and the narrowest grant that would do. */
import { quote, realPath, resolvePath } from "../../../kernel/boot/mod.ts";
import { locate, userHome } from "../../../lib/settings/mod.ts";
import { verdictOn } from "./_bounds.ts";
import { type Complaint, complaintsIn } from "./_complaints.ts";
import { look } from "./_entries.ts";
import { banOn } from "./_files.ts";
import type { Scene } from "./_refusals.ts";
import { workTreeAt } from "./_repositories.ts";
import { access, ask, EVERYTHING, permission } from "./_ways_out.ts";
import { type Printed, within } from "./mod.ts";

/** A refusal that is worded, or a folder that a write needs. Those are offered together. */
type Finding = { message: string } | { folder: string };

const MAX_FOLDERS = 6;
/** In these, git names files from the top of its work tree. */
const FROM_THE_TOP = /unable to (unlink|create)|cannot create directory at|can only add|unsupported file type/;
const LAST_CD = /^.*(?:^|[\s;&(])cd\s+(?:'([^']+)'|"([^"$]+)"|([^\s;&|)$]+))/s;

/** `errors` is the part of `text` in which a complaint is surely the command's own. */
export function aboutFiles({ command, cwd }: Printed, text: string, errors: string, scene: Scene): string[] {
  const { policy, backend } = scene;
  const entered = LAST_CD.exec(command)?.slice(1).find(Boolean);
  const bases = entered ? [locate(cwd, entered), cwd] : [cwd];
  const findings = complaintsIn(text).filter(({ line, words }) => errors.includes(line) || /read-only/i.test(words))
    .flatMap((complaint) => bases.values().map((base) => findingOf(complaint, base, scene)).find(Boolean) ?? []);
  const messages = [...new Set(findings.flatMap((finding) => "message" in finding ? finding.message : []))];
  const folders = [...new Set(findings.flatMap((finding) => "folder" in finding ? finding.folder : []))];

  const isInWorkspace = folders.every((folder) => within(policy.workspace, folder));
  const wider = policy.mode === "read-only" && isInWorkspace ? permission("workspace-write") : EVERYTHING;
  if (folders.length) messages.unshift(aboutWrites(folders, wider, scene));
  if (messages.length === 0 && (backend.denial.test(errors) || /permission denied(?! \()/i.test(errors))) {
    messages.push(`The ${policy.mode} sandbox may have blocked this. Temp files go in $TMPDIR. ${ask(wider)}`);
  }
  if (messages.length && /unable to unlink old/.test(errors)) {
    messages.push(
      "The files that git could not replace now show as changed. Before any commit, git restore them in such a call.",
    );
  }
  return messages;
}

function findingOf({ words, line, names }: Complaint, base: string, scene: Scene): Finding | undefined {
  const { policy, bounds, backend } = scene;
  const sandbox = `The ${policy.mode} sandbox`;
  const kind = backend.denial.test(words) || /writable/i.test(words) ? "write" : "read";
  if (kind === "write" && /could not (lock|write|commit) config file/.test(line) && policy.mode !== "read-only") {
    const allowed = "Of a repository's own, commands may set upstreams, new remotes, user.name and user.email";
    return { message: `${sandbox} protects git's config. ${allowed}; for one command, use git -c. ${ask(EVERYTHING)}` };
  }

  const top = FROM_THE_TOP.test(line) && workTreeAt(base);
  const paths = names.map((name) => realPath(resolvePath(top || base, name)));
  const [path] = paths;
  if (!path) return undefined;
  const skip = top && kind === "read" ? ` To leave it out, give git ${quote(`:(top,exclude)${names[0]}`)}.` : "";
  const ban = banOn(policy, kind, path);
  if (ban) return { message: ban + skip };
  const verdict = verdictOn(bounds, kind, path);
  if (verdict === "hidden") {
    // Whoever signs with a public key needs the private one beside it.
    const needed = path.endsWith(".pub") ? resolvePath(path, "..") : path;
    const ways = within(scene.home, path) ? [EVERYTHING] : [access([needed]), EVERYTHING];
    return look(path) && { message: `${sandbox} hides ${path}.${skip} ${ask(...ways)}` };
  }
  if (kind === "read") return undefined;

  const held = protectedAmong(paths, scene) ?? (verdict === "protected" && look(path) && path);
  if (held) {
    const why = "as it decides what runs outside the sandbox; nor can a folder that holds it be moved or removed";
    return { message: `${sandbox} protects ${held}, ${why}. ${ask(EVERYTHING)}` };
  }
  if (!verdict || bounds.writable.some((root) => within(root, path))) return undefined;
  const folder = top || narrowestFor(path, line);
  if (folder) return { folder };
  return {
    message: `${sandbox} blocked the new file ${path}. Make it first, with the write tool and ${access([path])}.`,
  };
}

/** What is guarded in, or around, one of the paths that would else be writable. */
function protectedAmong(paths: readonly string[], { bounds, layout }: Scene): string | undefined {
  const writable = paths.filter((path) => bounds.writable.some((root) => within(root, path)));
  const guarded = [...layout.mounts].flatMap(([path, kind]) => kind === "write" || kind === "show" ? [] : path);
  return guarded.find((other) => writable.some((path) => within(path, other) || within(other, path)));
}

/** The folder that a write of `path` needs. The user's own holds everything, so there it is that entry or nothing. */
function narrowestFor(path: string, line: string): string | undefined {
  const parent = resolvePath(path, "..");
  if (look(path)?.isDirectory) return path;
  if (!look(parent)) return narrowestFor(parent, "directory");
  if (!within(parent, realPath(userHome()))) return parent;
  return look(path) || /mkdir|director/i.test(line) ? path : undefined;
}

function aboutWrites(folders: readonly string[], wider: string, { policy }: Scene): string {
  const outermost = folders.filter((folder) => !folders.some((other) => other !== folder && within(other, folder)));
  const named = outermost.slice(0, MAX_FOLDERS);
  const flags = named.map((folder) => `--add-dir ${quote(folder)}`).join(" ");
  const areFolders = policy.mode !== "read-only" && named.every((folder) => look(folder)?.isDirectory);
  return [
    `The ${policy.mode} sandbox blocked a write in ${named.join(", ")}.`,
    ask(access(named), wider),
    !named.every(look) && "A missing folder is made for that call, so use mkdir -p.",
    areFolders && `For a whole run, the user can pass ${flags}`,
  ].filter(Boolean).join(" ");
}
