/** Hot reload, for a plugin that changes a patch file itself. */

export interface Hmr {
  /**
   * Applies what has been saved, without waiting for the next look. It rejects as `app.reload` does, and also while a
   * file that an agent may have changed is yet to be checked, since a reload would apply that too.
   */
  applyNow(): Promise<void>;
}

declare module "tenon" {
  interface Services {
    hmr: Hmr;
  }
}
