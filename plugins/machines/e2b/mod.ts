/** One E2B sandbox, made on first use and deleted on unload. */
import type { Sandbox } from "e2b";
import type { Machine } from "../remote/mod.ts";

export interface E2b extends Machine {
  getSandbox(): Promise<Sandbox>;
}

declare module "tenon" {
  interface Services {
    e2b: E2b;
  }
}
