/**
 * Shell command lines, read with a bash parser in two ways. To stop a command, `commandsIn` errs on the side of finding
 * it. To allow one, `plainCommandsIn` gives up on whatever it cannot account for.
 */

export { commandsIn } from "./_find.ts";
export { GLOB_STAR, type PlainCommand, plainCommandsIn, WORD_BREAK } from "./_plain.ts";
export { admits, stops, whyNeverAdmits } from "./_patterns.ts";
