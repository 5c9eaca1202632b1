/** What Tenon keeps track of in its home, apart from sessions. */

/** A folder with all in it; a folder if it is empty; or the files whose paths start with this one. */
export type Leftover = { kind: "tree" | "empty" | "prefix"; path: string };

declare module "tenon" {
  interface Services {
    /** Notes what this process would leave behind if it were killed. Then a later run removes it. */
    leftovers: { note(leftover: Leftover): void };
  }
}
