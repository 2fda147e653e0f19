export { NcaError, useWasm } from "./native.js";
export { Parcel } from "./parcel.js";
export { World } from "./world.js";
