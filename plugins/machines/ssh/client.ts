/** The SFTP session is also the master connection, which every command shares. It cannot outlive Tenon's pipes. */
import { type Context, TenonError } from "tenon";
import * as z from "zod";
import { oneLine, tail } from "../../../lib/text/mod.ts";
import { connectionLost } from "../remote/mod.ts";
import { inheritable, localSpawner } from "../subprocess/mod.ts";
import { filesOver, Sftp } from "./_sftp.ts";
import type {} from "./mod.ts";

export const name = "ssh/client";
export const inject = ["app"] as const;

const Host = z.string({ error: "name the machine, as in {host: me@box}" }).regex(/^[^-\s]\S*$/, "not a host");
export const Config = z.strictObject({
  host: Host.describe("As ssh takes it: an alias from your config, or user@host"),
  cwd: z.string().min(1).default("~").describe("The workspace there; a relative path starts at the account's home"),
  args: z.array(z.string()).default([]).describe("More arguments for ssh, such as [-p, '2222']. They win over Tenon's"),
  program: z.string().min(1).default("ssh"),
});

/** Nobody is there to type, and commands get no way back to this machine's keys or ports. */
const OPTIONS = [
  "BatchMode=yes",
  "ConnectTimeout=20",
  "ServerAliveInterval=10",
  "ForwardAgent=no",
  "ForwardX11=no",
  "ClearAllForwardings=yes",
  "RemoteCommand=none",
  "EscapeChar=none",
].flatMap((option) => ["-o", option]);

export async function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): Promise<void> {
  const { host, program } = config;
  const spawner = localSpawner(() => inheritable(Deno.env.toObject()));
  // A socket's path has about 100 bytes, which the temp folder of macOS would use up.
  const folder = Deno.makeTempDirSync({ dir: "/tmp", prefix: "tenon-ssh-" });
  ctx.inject(["leftovers"], ({ leftovers }) => leftovers.note({ kind: "tree", path: folder }));
  let current: Promise<{ sftp: Sftp; socket: string }> | undefined;
  let [attempts, isClosed] = [0, false];
  ctx.effect(() => async () => {
    isClosed = true;
    await spawner.close();
    await Deno.remove(folder, { recursive: true });
  });

  function ssh(socket: string, role: "yes" | "no", flags: string[], command: string): ReturnType<typeof spawner.spawn> {
    if (isClosed) throw connectionLost(host, "Tenon is closing");
    const sharing = ["-o", `ControlMaster=${role}`, "-o", "ControlPersist=no", "-S", socket];
    const argv = [program, ...sharing, ...config.args, ...OPTIONS, ...flags, "--", host, command];
    return spawner.spawn({ argv, cwd: ctx.app.cwd, stdin: "piped" });
  }

  async function connect(): Promise<{ sftp: Sftp; socket: string }> {
    const socket = `${folder}/${++attempts}`;
    const master = await ssh(socket, "yes", ["-T", "-s"], "sftp");
    const complaint = new Response(master.stderr).text();
    let wasUp = false;
    const sftp = new Sftp(master.stdin!, master.stdout, async (problem) => {
      if (wasUp) current = undefined;
      await master.terminate();
      const why = problem ?? oneLine(tail(await complaint, 400), 400);
      if (wasUp) return connectionLost(host, why);
      return new TenonError(
        "CONNECTION_FAILED",
        `Cannot connect to ${host}: ${why}\nCheck that "sftp ${host}" gets in without asking anything.`,
      );
    });
    await sftp.ready;
    wasUp = true;
    return { sftp, socket };
  }

  const connected = () =>
    current ??= connect().catch((error) => {
      current = undefined;
      throw error;
    });
  const sftp = filesOver(async () => (await connected()).sftp);
  await connected();
  const cwd = await Promise.try(sftp.realPath, config.cwd.replace(/^~(?=\/|$)/, ".")).catch(() => "");
  if (!cwd || (await Promise.try(sftp.stat, cwd).catch(() => undefined))?.type !== "directory") {
    throw new TenonError("CWD_NOT_FOUND", `${host} has no folder ${config.cwd}; create it, or set another cwd.`);
  }

  ctx.provide("ssh", {
    name: host,
    cwd,
    home: await sftp.realPath("."),
    sftp,
    async open(command, terminal) {
      const process = await ssh((await connected()).socket, "no", [terminal ? "-tt" : "-T"], command);
      return { stdin: process.stdin!, stdout: process.stdout, stderr: process.stderr, close: process.terminate };
    },
  });
}
