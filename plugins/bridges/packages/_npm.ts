/** An npm registry as a source. Only the one archive is fetched: no dependency is, and no script runs. */
import { createTarDecoder } from "modern-tar";
import maxSatisfying from "semver/ranges/max-satisfying.js";
import { messageOf, TenonError } from "tenon";
import * as z from "zod";
import { trustingFetch } from "../../../kernel/boot/mod.ts";
import { type NpmSettings, npmSettings } from "./_npmrc.ts";
import { checkSize, type Entry, invalid, plainPath, type Tree } from "./_tree.ts";

const SPECIFIER = /^((?:@[\w~-][\w.~-]*\/)?[\w~-][\w.~-]*)(?:@(.+))?$/;
const LISTING = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*";
const DOWNLOAD_MS = 300_000;
/** Strongest first. */
const ALGORITHMS = ["sha512", "sha384", "sha256", "sha1"];

const Listing = z.object({
  "dist-tags": z.record(z.string(), z.string()).default({}),
  "versions": z.record(z.string(), z.unknown()),
});
const Dist = z.object({ tarball: z.url(), integrity: z.string().default(""), shasum: z.hex().optional() });

export async function npmTree(specifier: string, signal: AbortSignal): Promise<Tree> {
  const [, name, wanted = "latest"] = SPECIFIER.exec(specifier) ?? [];
  if (!name) throw new TenonError("USAGE", "Write npm:NAME, or npm:NAME@VERSION with a version, a range or a tag.");
  const settings = npmSettings();
  const address = new URL(name.replace("/", "%2f"), settings.registryOf(name));
  const listed = await (await download(address, LISTING, settings, signal)).text();
  const listing = await Promise.try(() => Listing.parse(JSON.parse(listed))).catch(() => {
    throw invalid(`${address} answered with no list of versions. Is it an npm registry?`);
  });

  const version = choose(listing, wanted);
  const { data: dist } = Dist.safeParse(Object(listing.versions[version]).dist);
  if (!dist || !/^https?:/.test(dist.tarball)) throw invalid(`The registry names no archive for ${version}.`);
  const archive = await download(new URL(dist.tarball), "*/*", settings, signal);
  const integrity = await checkIntegrity(archive, dist);
  const contents = await unpack(archive).catch((error) => {
    throw error instanceof TenonError ? error : invalid(`Its archive is damaged: ${messageOf(error)}`);
  });
  const read = (paths: string[]) => Promise.resolve(paths.map((path) => contents.get(path)!.bytes));
  return { entries: contents, read, name, revision: `${version} ${integrity}` };
}

/** As npm does, it prefers `latest` to a higher version that is also in the range. */
function choose({ "dist-tags": tags, versions }: z.infer<typeof Listing>, wanted: string): string {
  if (Object.hasOwn(tags, wanted)) return tags[wanted];
  const all = Object.keys(versions);
  const version = maxSatisfying(tags.latest ? [tags.latest] : [], wanted) ?? maxSatisfying(all, wanted);
  if (version) return version;
  throw invalid(`No version fits "${wanted}". The last ones listed are ${all.slice(-5).join(", ") || "none"}.`);
}

async function download(url: URL, accept: string, settings: NpmSettings, signal: AbortSignal): Promise<Blob> {
  const authorization = settings.authorizationFor(url);
  const chunks: Uint8Array[] = [];
  try {
    const response = await trustingFetch(url, {
      headers: { accept, ...authorization && { authorization } },
      signal: AbortSignal.any([signal, AbortSignal.timeout(DOWNLOAD_MS)]),
    });
    if (!response.ok) {
      await response.body?.cancel();
      const advice = `Check the name, and the token for //${url.host}/ in ${settings.file}.`;
      throw invalid(`${url} answered ${response.status}. ${response.status < 500 ? advice : "Try again later."}`);
    }
    let size = 0;
    for await (const chunk of response.body ?? []) {
      checkSize(0, size += chunk.length);
      chunks.push(chunk);
    }
  } catch (error) {
    if (error instanceof TenonError) throw error;
    throw invalid(`Cannot fetch ${url}: ${messageOf(Object(error).cause ?? error)}`);
  }
  return new Blob(chunks as BlobPart[]);
}

async function checkIntegrity(archive: Blob, { integrity, shasum }: z.infer<typeof Dist>): Promise<string> {
  const claims = [...integrity.split(/\s+/), ...shasum ? [`sha1-${Uint8Array.fromHex(shasum).toBase64()}`] : []];
  const algorithm = ALGORITHMS.find((each) => claims.some((claim) => claim.startsWith(`${each}-`)));
  if (!algorithm) throw invalid("The registry gives no hash to check its archive by.");
  const digest = await crypto.subtle.digest(algorithm.replace("sha", "SHA-"), await archive.arrayBuffer());
  const actual = `${algorithm}-${new Uint8Array(digest).toBase64()}`;
  if (claims.includes(actual)) return actual;
  throw invalid("Its archive fails the integrity check: it is not the one that the registry lists.");
}

/** Into memory. An archive holds one folder, usually `package`, which is left off the paths. */
async function unpack(archive: Blob): Promise<Map<string, Entry & { bytes: Uint8Array }>> {
  let [count, unpacked] = [0, 0];
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      checkSize(count, unpacked += chunk.length);
      controller.enqueue(chunk);
    },
  });
  const tar = archive.stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(counter);
  const inside = (path: string) => plainPath(path).replace(/^[^/]*\/?/, "");
  const entries = new Map<string, Entry & { bytes: Uint8Array }>();
  for await (const { header, body } of tar.pipeThrough(createTarDecoder({ strict: true }))) {
    const { type = "file", size, mode = 0, linkname = "" } = header;
    checkSize(++count, size);
    const bytes = await new Response(body).bytes();
    const path = inside(header.name);
    if (type === "directory" || !path) continue;
    const entry = { size, isExecutable: !!(mode & 0o100), bytes };
    // A hard link names its target from the archive's top.
    const link = type === "link" ? "../".repeat(path.split("/").length - 1) + inside(linkname) : linkname;
    if (type === "symlink" || type === "link") entries.set(path, { ...entry, link });
    else entries.set(path, type === "file" ? entry : { ...entry, unusable: "not a plain file" });
  }
  return entries;
}
