/** The three ways to build a sandbox. Each turns bounds into a command line around the supervisor. */
import type { Layout, Mount } from "./_layout.ts";
import { HOST_TMP } from "./_scratch.ts";
import type { SupervisorOptions } from "./_wire.ts";
import { type Bounds, within } from "./mod.ts";

export interface Plan {
  bounds: Bounds;
  layout: Layout;
  /** The command line of a supervisor with these options. */
  supervisor(options: SupervisorOptions): string[];
  /** The name of the broker's file, beside the supervisor's. */
  broker: string;
  /** What to run in place of serving requests. */
  argv?: readonly string[];
  /** The folder to show as `/tmp`. */
  scratch?: string;
  /** The process in whose namespaces to start. Its network is shared, unless the host's is allowed. */
  holder?: number;
  /** Folders of the user's, and the writable views of them to show in their place, which only `holder` has. */
  overlays?: ReadonlyMap<string, string>;
}

export interface Backend {
  name: "bubblewrap" | "landlock" | "seatbelt";
  os: string;
  /** A quick command that succeeds where it works. Without one, it is tried for real. */
  probe?: readonly string[];
  /** Whose loopback commands have without the network. With none, they cannot reach the proxy. */
  loopback: "private" | "shared" | "none";
  /** How a program words a write that this backend refused. */
  denial: RegExp;
  wrap(plan: Plan): string[];
  gaps(landlockAbi: number): string[];
}

/** What any program needs to start, when reads are limited to a list. */
export const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store"]
  .concat("/run/systemd/resolve", "/sys/devices/system/cpu", "/System", "/Library", "/private/etc", "/private/var/db");

const BWRAP = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
const KERNEL_MOUNTS = ["--dev", "/dev", "--proc", "/proc"];

const bubblewrap: Backend = {
  name: "bubblewrap",
  os: "linux",
  probe: [...BWRAP, "--ro-bind", "/", "/", ...KERNEL_MOUNTS, "/bin/sh", "-c", ":"],
  loopback: "private",
  denial: /read-only file system|resource busy/i,
  wrap({ bounds, layout, supervisor, broker, argv, scratch, holder, overlays = new Map() }) {
    const shown = (bounds.readable ?? ["/"]).filter((path) => !bounds.writable.some((root) => within(root, path))).map((
      path,
    ) => [path, "show"] as const);
    // As a mount point, it cannot be swapped for a link to some other folder.
    const pinned = scratch ? [[scratch, "write"] as const] : [];
    const overlaid = [...overlays.keys()].map((path) => [path, "overlay"] as const);
    const mounts = [...new Map<string, Mount | "overlay">([...shown, ...layout.mounts, ...pinned, ...overlaid])]
      .sort(([a], [b]) => a.length - b.length);
    // Git would take the files of an empty folder for deleted, but not those that it may not look at.
    const looksShut = (folder: string) =>
      bounds.writable.some((root) => within(root, folder)) && !mounts.some(([path]) => path.startsWith(`${folder}/`));
    const options = mounts.map(([path, kind]) =>
      ({
        "show": ["--ro-bind-try", path, path],
        "read": ["--ro-bind", path, path],
        "write": ["--bind", path, path],
        "overlay": ["--bind", overlays.get(path)!, path],
        "hide-folder": [...looksShut(path) ? ["--perms", "0444"] : [], "--tmpfs", path],
        "hide-file": ["--ro-bind", "/dev/null", path],
      })[kind]
    );
    const hasRoot = mounts[0][0] === "/";
    const tmp = scratch ? ["--ro-bind", "/tmp", HOST_TMP, "--bind", scratch, "/tmp"] : [];
    options.splice(hasRoot ? 1 : 0, 0, KERNEL_MOUNTS, tmp);
    const sealed = [
      ...mounts.filter(([, kind]) => kind === "hide-folder").map(([path]) => path),
      ...hasRoot ? [] : "/",
    ];
    const joined = ["--user", ...bounds.network ? [] : ["--net"], ...overlays.size ? ["--mount"] : []];
    return [
      ...holder ? ["nsenter", "--preserve-credentials", ...joined, `--target=${holder}`] : [],
      ...BWRAP,
      ...bounds.network || holder ? ["--share-net"] : [],
      ...options.flat(),
      ...sealed.flatMap((path) => ["--remount-ro", path]),
      ...supervisor({ linux: argv ? {} : { configs: layout.configs, broker }, argv }),
    ];
  },
  gaps: (abi) =>
    abi < 2 ? ["without Landlock, a command that traces bubblewrap can reach this machine's Unix sockets"] : [],
};

const landlock: Backend = {
  name: "landlock",
  os: "linux",
  loopback: "none",
  denial: /permission denied/i,
  wrap({ bounds, layout, supervisor, broker, argv }) {
    const shut = [...layout.mounts].filter(([, kind]) => kind !== "write" && kind !== "show").map(([path]) => path);
    const guarded = [...shut, ...layout.watched.keys()].filter((path) =>
      bounds.writable.some((root) => within(root, path))
    );
    return supervisor({ linux: { bounds, guarded, configs: argv ? [] : layout.configs, broker }, argv });
  },
  gaps: (abi) => [
    "commands can change the modes and times of files, and list the names in hidden folders",
    "the network is all or nothing: commands have no loopback and cannot be given single hosts",
    ...abi < 3 ? ["commands can truncate files outside the workspace"] : [],
    ...abi < 6 ? ["commands can signal the user's other processes"] : [],
  ],
};

/** Eight to ten letters and digits, with no braces, which Seatbelt's patterns may lack. */
const RANDOM = "[A-Za-z0-9]".repeat(8) + "[A-Za-z0-9]?".repeat(2);
/** What macOS's `mktemp` makes, and all under it. It takes no notice of `TMPDIR`. */
export const MKTEMP = `^/private/var/folders/[^/]+/[^/]+/T/[^/.]+[.]${RANDOM}(/|$)`;

const seatbelt: Backend = {
  name: "seatbelt",
  os: "darwin",
  probe: ["/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true"],
  loopback: "shared",
  denial: /operation not permitted/i,
  wrap({ bounds, layout, supervisor, argv }) {
    // Paths travel as parameters, so that no file name can become part of the profile.
    const parameters: string[] = [];
    const rule = (head: string, paths: readonly string[], filter = "subpath") =>
      paths.map((path) => `(${head} (${filter} (param "P${parameters.push(path)}")))`);
    const mounted = (kind: string) => [...layout.mounts].filter(([, each]) => each === kind).map(([path]) => path);
    const isOpening = (path: string) => bounds.hidden.some((hidden) => path.startsWith(`${hidden}/`));
    const openings = [...bounds.exposed, ...bounds.writable].filter(isOpening);
    const hiddenAgain = bounds.hidden.filter((hidden) => openings.some((path) => hidden.startsWith(`${path}/`)));
    // The last rule that matches decides.
    const profile = [
      "(version 1)(allow default)",
      "(deny file-write* network* appleevent-send lsopen job-creation signal)(allow signal (target same-sandbox))",
      '(deny mach-lookup (global-name "com.apple.coreservices.launchservicesd" "com.apple.SecurityServer"))',
      ...bounds.readable ? ['(deny file-read-data)(allow file-read-data (literal "/") (subpath "/dev"))'] : [],
      ...rule(
        "allow file-read-data",
        bounds.readable ? [...bounds.readable, ...bounds.exposed, ...bounds.writable] : [],
      ),
      '(allow file-write* (literal "/dev/null" "/dev/tty" "/dev/ptmx") (subpath "/dev/fd"))',
      '(deny file-read-data (regex #"^/dev/ttys"))(allow pseudo-tty)',
      '(allow file-read-data file-write* (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))',
      ...rule("allow file-write*", bounds.writable),
      ...bounds.writable.length ? [`(allow file-write* file-read-data (regex #"${MKTEMP}"))`] : [],
      ...rule("deny file-read-data file-write*", bounds.hidden),
      ...rule("allow file-read-data", openings),
      ...rule("allow file-write*", bounds.writable.filter(isOpening)),
      ...rule("deny file-read-data file-write*", hiddenAgain),
      ...rule("deny file-write*", [...bounds.protected, ...mounted("read"), ...layout.watched.keys()]),
      ...rule("deny file-write-unlink", mounted("write"), "literal"),
      bounds.network
        ? '(allow network* (local ip) (remote ip) (literal "/private/var/run/mDNSResponder"))'
        : '(allow network-bind network-inbound (local ip "localhost:*"))(allow network-outbound (remote ip "localhost:*"))',
    ].join("\n");
    const definitions = parameters.map((path, index) => `-DP${index + 1}=${path}`);
    return ["/usr/bin/sandbox-exec", "-p", profile, ...definitions, "--", ...argv ?? supervisor({})];
  },
  gaps: () => ["commands share this machine's loopback and what mktemp makes, and can reach most system services"],
};

/** In the order that they are tried. */
export const BACKENDS = [bubblewrap, landlock, seatbelt];
