/**
 * The whole of zod, for modules from outside. The build bundles it apart: in the program's own bundle it would keep the
 * unused four fifths of zod alive, and every start would pay for them.
 */
export * from "zod";
export { default } from "zod";
