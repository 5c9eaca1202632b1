/** What people think of the model's answers. It can be edited, so it is never logged, forked or shown to the model. */

export interface Feedback {
  /** The id of an assistant message. */
  messageId: string;
  rating: "positive" | "negative";
  /** At most 8,192 bytes. */
  note?: string;
  /** Changes with every write. */
  version: string;
}

/** On a conflict, `current` is what is stored now, if anything. */
export type Written<T> = { ok: true; item: T } | { ok: false; error: "version-conflict"; current?: Feedback };

export interface MessageFeedback {
  list(sessionId: string): Promise<Feedback[]>;
  /** `ifVersion` is the version that the caller saw, or `null` to create. Fails with `INVALID_FEEDBACK`. */
  put(sessionId: string, item: Omit<Feedback, "version">, ifVersion: string | null): Promise<Written<Feedback>>;
  delete(sessionId: string, messageId: string, ifVersion: string): Promise<Written<undefined>>;
}

declare module "tenon" {
  interface Services {
    messageFeedback: MessageFeedback;
  }
}

declare module "../../core/sessions/mod.ts" {
  interface SessionEvents {
    /** A person's remark on the session as a whole, made with `/feedback`. */
    "feedback/record": { text: string };
  }
}

/** A session's ratings. Deleting the session removes them. */
export function feedbackFile(home: string, sessionId: string): string {
  return `${home}/feedback/${sessionId}.json`;
}
