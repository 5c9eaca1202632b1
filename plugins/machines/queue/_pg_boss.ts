/** An entry of its own, since pg-boss and its driver are bundled for Node, and the rest of Tenon is not. */
export { PgBoss } from "pg-boss";
