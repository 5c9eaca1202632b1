/** Adding and updating: fetch, check, show, ask, and only then change the list. */
import { codeOf, messageOf, TenonError } from "tenon";
import type { App, Layer } from "../../../kernel/boot/mod.ts";
import { beyond } from "./_asks.ts";
import { type Candidate, examine, fromRoot, type Origin } from "./_candidate.ts";
import { DOCTOR, layersOf } from "./_layers.ts";
import { changeIndex, folderOf, type Installed, isIntact, readIndex, removeFolder, stage } from "./_store.ts";
import { invalid } from "./_tree.ts";
import { describeAsks, oneInertLine, section, titleOf, withoutSecrets } from "./_words.ts";

export interface Request {
  app: App;
  signal: AbortSignal;
  /** The flags. */
  yes: boolean;
  inherit: boolean;
  show(text: string): void;
}

export interface Outcome {
  installed: Installed;
  result: "installed" | "updated" | "repaired" | "unchanged";
}

/** With `updating`, only what goes beyond that package's asks is put to the user. */
export async function install(request: Request, origin: Origin, updating?: Installed): Promise<Outcome> {
  const { app, signal } = request;
  using staged = stage(app.home);
  try {
    const candidate = await examine(app, origin, staged.path, signal);
    // A new name would make it another package, or let it take another's place.
    if (updating) candidate.installed.name = updating.name;
    const { installed } = candidate;
    const packages = readIndex(app.home);
    const earlier = packages.find(({ name }) => name === installed.name);
    const isSame = earlier?.source === installed.source && earlier.plugin === installed.plugin;
    const isCurrent = isSame && earlier.hash === installed.hash && sameAsks(earlier, installed);
    if (isCurrent && await isIntact(app.home, earlier)) return { installed: earlier, result: "unchanged" };
    if (isSame) checkNotRepublished(earlier, installed);

    await checkTogether(app, withPackage(packages, installed), installed, staged.path);
    agree(request, candidate, earlier, isSame);
    signal.throwIfAborted();
    await changeIndex(app.home, async (current) => {
      if (current.find(({ name }) => name === installed.name)?.hash !== earlier?.hash) {
        throw invalid(`Another command has just changed ${installed.name}; look at "tenon plugin list" and try again.`);
      }
      const next = withPackage(current, installed);
      await checkTogether(app, next, installed, staged.path);
      if (!await isIntact(app.home, installed)) {
        removeFolder(folderOf(app.home, installed));
        Deno.renameSync(staged.path, folderOf(app.home, installed));
      }
      return next;
    });
    return { installed, result: isCurrent ? "repaired" : earlier ? "updated" : "installed" };
  } catch (cause) {
    const action = updating ? `update ${updating.name}` : `add ${origin.source}`;
    const message = withoutSecrets(`Did not ${action}. ${fromRoot(messageOf(cause), staged.path)}`);
    const code = codeOf(cause) === "USAGE" ? "USAGE" : "INVALID_PACKAGE";
    throw new TenonError(code, message.split("\n").map(oneInertLine).join(" "), { cause });
  }
}

/** A marketplace's entry can change what loads from the same files. */
function sameAsks(earlier: Installed, { asks, parts }: Installed): boolean {
  return beyond(asks, earlier.asks).length === 0 && JSON.stringify(parts) === JSON.stringify(earlier.parts);
}

function checkNotRepublished(earlier: Installed, installed: Installed): void {
  const [[version, integrity], [nextVersion]] = [earlier, installed].map(({ revision = "" }) => revision.split(" "));
  if (!integrity || installed.plugin || version !== nextVersion || earlier.hash === installed.hash) return;
  throw invalid(`The registry now has other files as version ${version}. If you trust those, remove it and add it.`);
}

function withPackage(packages: Installed[], installed: Installed): Installed[] {
  const index = packages.findIndex(({ name }) => name === installed.name);
  return index < 0 ? [...packages, installed] : packages.with(index, installed);
}

/** A package that took another row's id, for one, would stop every later start. */
async function checkTogether(app: App, packages: Installed[], staged: Installed, root: string): Promise<void> {
  const layers: Layer[] = [DOCTOR];
  for (const each of packages) {
    if (each === staged) layers.push(...await layersOf(each, root));
    else if (await isIntact(app.home, each)) layers.push(...await layersOf(each, folderOf(app.home, each)));
  }
  await app.checkPackages(layers);
}

function agree(request: Request, candidate: Candidate, earlier?: Installed, isSame = false): void {
  const { installed, description, via, texts } = candidate;
  const asks = isSame ? beyond(installed.asks, earlier!.asks) : installed.asks;
  const notes = installed.notes.filter((note) => !isSame || !earlier!.notes.includes(note));
  if (isSame && asks.length === 0) return request.show(section(`Left out of ${installed.name}:`, notes));

  const facts = [
    description && `It says: ${description.slice(0, 200)}`,
    via && `Its files are from ${withoutSecrets(via)}`,
    texts.length && `It has ${texts.join(", ")}.`,
    earlier && `It replaces ${titleOf(earlier)}.`,
  ].flatMap((fact) => fact ? `${oneInertLine(fact)}\n` : []);
  const wanted = describeAsks(asks, isSame ? "It now also asks to" : "It asks to") || "It asks for nothing.\n";
  request.show(`${titleOf(installed)}\n${facts.join("")}${section("Left out:", notes)}${wanted}`);

  const canAsk = Deno.stdin.isTerminal() && Deno.stdout.isTerminal();
  const missing = [
    ...request.yes || canAsk ? [] : ["--yes"],
    ...request.inherit || !asks.some(({ needsInherit }) => needsInherit) ? [] : ["--inherit"],
  ];
  if (missing.length) {
    const why = missing.includes("--inherit") ? "It could act with all your rights" : "There is nobody to ask";
    throw new TenonError("USAGE", `${why}. If you trust it with the above, run this again with ${missing.join(" ")}.`);
  }
  if (!request.yes && !/^y(es)?$/i.test(prompt("Install it? [y/N]")?.trim() ?? "")) throw invalid("You did not agree.");
}
