/** Secrets by name. Config holds only names, and values never reach logs, dumps, errors or the browser. */

export type CredentialSource = "env" | "store";

/** A credential of several parts, such as a sign-in with its tokens. It is JSON, and only ever in the store. */
export interface CredentialRecord {
  version: number;
  /** Each is masked under its key. */
  secrets: Readonly<Record<string, string | undefined>>;
}

export interface Credentials {
  /**
   * The process's environment, then the store, read anew each time. An empty value is absent, and one that fails `isKey`
   * is `INVALID_CREDENTIAL`.
   */
  resolve(name: string): Promise<{ value: string; source: CredentialSource } | undefined>;
  describe(name: string): Promise<{ configured: boolean; source?: CredentialSource; writable: boolean }>;
  /** Fails if the environment would shadow it, or if it fails `isKey`. */
  set(name: string, value: string): Promise<void>;
  unset(name: string): Promise<void>;
  /** Read anew each time. The name holds a slash, as no variable's does. One of another version is absent. */
  record<T extends CredentialRecord>(name: string, version: T["version"]): Promise<T | undefined>;
  /** Replaces a record, or with `undefined` removes it. No process changes the store while `change` runs. */
  update<T extends CredentialRecord>(
    name: string,
    version: T["version"],
    change: (stored: T | undefined) => T | undefined | Promise<T | undefined>,
  ): Promise<T | undefined>;
}

declare module "tenon" {
  interface Services {
    credentials: Credentials;
  }
}

/** Whether trimmed text can be a key: printable ASCII, pasted without its quotes, its name or `Bearer`. */
export function isKey(text: string): boolean {
  return /^[ -~]+$/.test(text) && !/^["'`]|["'`]$|^Bearer |^(export )?[A-Z\d]+_[A-Z\d_]+ *(=[^=]|: )/.test(text);
}
