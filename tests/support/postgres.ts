/** A PostgreSQL of the test's own, on loopback. */
import assert from "node:assert/strict";
import { globSync } from "node:fs";

export const PASSWORD = "s3cr3t/Qu@ue-pw";
const NOBODY = 65534;

/** `durable` has it sync to disk, as a real one does. */
export async function startPostgres({ durable = false } = {}) {
  const [bin] = globSync("/usr/lib/postgresql/*/bin").sort().reverse();
  // It refuses to run as root, and that user must be able to reach its folder.
  const user = Deno.uid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const folder = Deno.makeTempDirSync({ dir: "/tmp", prefix: "tenon-postgres-" });
  if (user.uid) Deno.chownSync(folder, NOBODY, NOBODY);
  async function run(program, ...args) {
    const command = new Deno.Command(bin ? `${bin}/${program}` : program, { args, cwd: folder, ...user });
    const { success, stdout, stderr } = await command.output();
    assert.ok(success, new TextDecoder().decode(stderr));
    return new TextDecoder().decode(stdout).trim();
  }

  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const { port } = listener.addr;
  Deno.writeTextFileSync(`${folder}/password`, PASSWORD);
  await run(
    "initdb",
    "-D",
    "data",
    "-U",
    "tenon",
    "--pwfile=password",
    "-A",
    "scram-sha-256",
    "-E",
    "UTF8",
    "--no-sync",
  );
  const settings = `-p ${port} -h 127.0.0.1 -k '' -c fsync=${durable ? "on" : "off"}`;
  const start = () => run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", settings);
  const stop = () => run("pg_ctl", "stop", "-D", "data", "-m", "immediate");
  listener.close();
  await start();

  const url = `postgres://tenon:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/postgres`;
  return {
    url,
    start,
    /** As in a crash. */
    stop,
    query: (sql) => run("psql", url, "-Atc", sql),
    async [Symbol.asyncDispose]() {
      await stop().catch(() => {});
      Deno.removeSync(folder, { recursive: true });
    },
  };
}
