/** The Markdown files with a header that skills, commands, agents and rules are written in. Import it lazily. */
export { Header, split } from "./_header.ts";
export { withoutCode } from "./_markdown.ts";
export { findingsOf, type Note, noteUnread } from "./_notes.ts";
export { type Entry, type Found, nameOf, type Scan, Scanner } from "./_scanner.ts";
