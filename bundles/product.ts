import type { Product } from "../kernel/boot/mod.ts";
import { area as spine } from "./areas/spine.ts";
import { area as files } from "./areas/files.ts";
import { area as shell } from "./areas/shell.ts";
import { area as codemode } from "./areas/codemode.ts";
import { area as boot } from "./areas/boot.ts";
import { area as sessions } from "./areas/sessions.ts";
import { area as context } from "./areas/context.ts";
import { area as bridges } from "./areas/bridges.ts";
import { area as work } from "./areas/work.ts";
import { area as protocols } from "./areas/protocols.ts";
import { area as tui } from "./areas/tui.ts";
import { area as web } from "./areas/web.ts";

const areas = [spine, files, shell, codemode, boot, sessions, context, bridges, work, protocols, tui, web];
const merged = <K extends "catalog" | "bundles" | "profiles" | "commands" | "flags">(key: K): Product[K] =>
  Object.assign({}, ...areas.map((area) => area[key]));

export const product: Product = {
  version: "0.1.0",
  catalog: merged("catalog"),
  bundles: { base: [{ insert: areas.flatMap((area) => area.base ?? []) }], ...merged("bundles") },
  profiles: merged("profiles"),
  commands: merged("commands"),
  flags: merged("flags"),
  confine: boot.confine,
  defaults: {
    bare: { usage: "", help: "Chat in the terminal", profile: "terminal" },
    task: {
      usage: '"task"',
      help: "Run one task and print the answer; piped input is added to it",
      profile: "headless",
    },
  },
};
