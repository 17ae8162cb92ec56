// JSON schemas, in words and as examples.

export class Schemas {
  constructor(named) {
    this.named = named;
  }

  /** With its reference followed, and without the choice of null. */
  resolved(schema = {}) {
    const { $ref, anyOf, oneOf, ...own } = schema;
    if ($ref) return { ...this.resolved(this.named[$ref.split("/").pop()]), ...own };
    const options = (anyOf ?? oneOf)?.filter((option) => option.type !== "null");
    if (options?.length === 1) return { ...this.resolved(options[0]), ...own };
    return options ? { ...own, options } : own;
  }

  /** Those of an object, or of each item of a list. */
  fields(schema) {
    const { properties = {}, required = [], items, options = [] } = this.resolved(schema);
    if (items) return this.fields(items);
    const own = Object.entries(properties).map(([name, field]) => ({ name, schema: field, required: required.includes(name) }));
    return own.length ? own : (options.map((option) => this.fields(option)).find((fields) => fields.length) ?? []);
  }

  inWords(schema) {
    const { minimum, maximum, maxLength, default: usual } = this.resolved(schema);
    return [
      this.#kind(schema),
      minimum !== undefined && maximum !== undefined && `${minimum.toLocaleString()} to ${maximum.toLocaleString()}`,
      maxLength && `up to ${maxLength.toLocaleString()} characters`,
      schema.anyOf?.some((option) => option.type === "null") && "or null",
      usual !== undefined && usual !== null && `default ${JSON.stringify(usual)}`,
    ].filter(Boolean).join(", ");
  }

  /** The least that it takes. A name in capitals stands for a value of the reader's own. */
  example(schema, name = "text") {
    const found = this.resolved(schema);
    const given = found.examples?.[0] ?? found.const ?? found.enum?.[0];
    if (given !== undefined) return given;
    if (found.options) return this.example(found.options[0], name);
    if (found.type === "array") return [this.example(found.items, name)];
    if (found.type === "object") {
      const needed = this.fields(found).filter((field) => field.required || isFile(this.resolved(field.schema)));
      return Object.fromEntries(needed.map((field) => [field.name, this.example(field.schema, field.name)]));
    }
    if (isFile(found)) return "@FILE";
    return { integer: found.minimum ?? 1, number: found.minimum ?? 1, boolean: true }[found.type] ?? name.toUpperCase();
  }

  #kind(schema) {
    const found = this.resolved(schema);
    if (found.options) return found.options.map((option) => this.#kind(option)).join(" or ");
    if (found.enum || "const" in found) return (found.enum ?? [found.const]).map((value) => JSON.stringify(value)).join(" | ");
    if (found.type === "array") return `list of ${this.#kind(found.items)}`;
    return isFile(found) ? "file" : (found.format ?? found.type ?? "anything");
  }
}

const isFile = (schema) => schema.format === "binary" || "contentMediaType" in schema;
