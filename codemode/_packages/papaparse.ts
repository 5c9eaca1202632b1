// @ts-types="@types/papaparse"
export { default } from "papaparse";
