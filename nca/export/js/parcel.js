import { NcaError } from "./native.js";

/** Exact quanta of some materials, and their heat. It is a value: nothing ever changes one. */
export class Parcel {
  #materials;

  constructor(materials, words) {
    if (words.length !== materials.length + 1) throw new TypeError(`a parcel has ${materials.length + 1} words, not ${words.length}`);
    const held = materials.map(({ name }, number) => [name, words[number]]).filter(([, count]) => count);
    this.#materials = materials;
    this.quanta = Object.freeze(Object.fromEntries(held));
    this.energy = words[materials.length];
    Object.freeze(this);
  }

  /** As `nca_parcel` has them. */
  words() {
    return [...this.#materials.map((facts) => this.#count(facts)), this.energy];
  }

  mass(material) {
    const named = this.#materials.filter(({ name }) => name === (material ?? name));
    if (!named.length && material !== "gas" && material !== "liquid") {
      throw new NcaError("bad_material", `there is no material ${JSON.stringify(material)}`);
    }
    const chosen = named.length ? named : this.#materials.filter(({ phase }) => phase === material);
    return chosen.reduce((kg, facts) => kg + Number(this.#count(facts)) * facts.quantum, 0);
  }

  plus(other) {
    const more = other.words();
    return new Parcel(this.#materials, this.words().map((word, index) => word + more[index]));
  }

  #count({ name }) {
    return Object.hasOwn(this.quanta, name) ? this.quanta[name] : 0n;
  }
}
