/** Secrets by name. Config holds only names, and values never reach logs, dumps, errors or the browser. */

export type CredentialSource = "env" | "store";

export interface Credentials {
  /** The process's environment, then the store, read anew each time. An empty value is absent. */
  resolve(name: string): Promise<{ value: string; source: CredentialSource } | undefined>;
  describe(name: string): Promise<{ configured: boolean; source?: CredentialSource; writable: boolean }>;
  /** Fails if the environment would shadow it. */
  set(name: string, value: string): Promise<void>;
  unset(name: string): Promise<void>;
}

declare module "tenon" {
  interface Services {
    credentials: Credentials;
  }
}
