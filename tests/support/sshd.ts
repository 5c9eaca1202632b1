/** A real OpenSSH server on loopback, with throwaway keys. It runs once for each connection, as under inetd. */
import { existsSync } from "node:fs";
import { userInfo } from "node:os";

/** `config` is for the `ssh` row, less `cwd`. `cut()` drops every connection; `connections` counts them all. */
export async function serveSsh(env = {}) {
  const folder = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "tenon-sshd-" }));
  const home = `${folder}/home`;
  Deno.mkdirSync(home);
  for (const key of ["host", "user"]) {
    await new Deno.Command("ssh-keygen", { args: ["-q", "-t", "ed25519", "-N", "", "-f", `${folder}/${key}`] })
      .output();
  }
  if (Deno.uid() === 0) Deno.mkdirSync("/run/sshd", { recursive: true });
  const sshd = [...Deno.env.get("PATH").split(":"), "/usr/sbin"].map((bin) => `${bin}/sshd`).find(existsSync);
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const write = (name, ...lines) => Deno.writeTextFileSync(`${folder}/${name}`, `${lines.join("\n")}\n`);
  write("known_hosts", `box ${Deno.readTextFileSync(`${folder}/host.pub`)}`);
  write(
    "sshd_config",
    `HostKey ${folder}/host`,
    `AuthorizedKeysFile ${folder}/user.pub`,
    "AuthenticationMethods publickey",
    "StrictModes no",
    // Without PAM, an account that has no password counts as locked.
    `UsePAM ${Deno.uid() === 0 ? "yes" : "no"}`,
    "Subsystem sftp internal-sftp",
    `SetEnv ${Object.entries({ HOME: home, ...env }).map((pair) => pair.join("=")).join(" ")}`,
  );
  write(
    "ssh_config",
    "Host box",
    "HostName 127.0.0.1",
    "HostKeyAlias box",
    `Port ${listener.addr.port}`,
    `User ${userInfo().username}`,
    `IdentityFile ${folder}/user`,
    "IdentitiesOnly yes",
    `UserKnownHostsFile ${folder}/known_hosts`,
    "SendEnv *",
  );

  // Where there is a group "tty", sshd gives it each terminal, which in some containers only root may do.
  write("group");
  const wrapper = Deno.uid() === 0
    ? []
    : ["bwrap", "--dev-bind", "/", "/", "--ro-bind", `${folder}/group`, "/etc/group"];

  const open = new Map();
  const server = {
    home,
    knownHosts: `${folder}/known_hosts`,
    config: { host: "box", args: ["-F", `${folder}/ssh_config`] },
    connections: 0,
    /** The connection is cut once this many more bytes have come from the client. */
    cutAfterBytes: Infinity,
    cut: () => Promise.all(Array.from(open, ([abort, ended]) => (abort.abort(), ended))),
    async [Symbol.asyncDispose]() {
      listener.close();
      await Promise.all([accepting, server.cut()]);
      Deno.removeSync(folder, { recursive: true });
    },
  };
  const accepting = (async () => {
    for await (const socket of listener) {
      server.connections++;
      socket.setNoDelay(true);
      const [program, ...args] = [...wrapper, sshd, "-i", "-f", `${folder}/sshd_config`, "-E", `${folder}/log`];
      const child = new Deno.Command(program, { args, stdin: "piped", stdout: "piped", stderr: "null" }).spawn();
      const abort = new AbortController();
      const meter = new TransformStream({
        transform(chunk, controller) {
          if ((server.cutAfterBytes -= chunk.length) > 0) return controller.enqueue(chunk);
          server.cutAfterBytes = Infinity;
          abort.abort();
        },
      });
      const { signal } = abort;
      const relays = [
        socket.readable.pipeThrough(meter).pipeTo(child.stdin, { signal }),
        child.stdout.pipeTo(socket.writable, { signal }),
      ];
      open.set(abort, Promise.allSettled([...relays, child.status]).then(() => open.delete(abort)));
    }
  })();
  return server;
}
