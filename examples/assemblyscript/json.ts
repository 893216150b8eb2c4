// AssemblyScript has no JSON of its own. This finds a member's text, so integers keep 64 bits.

/** The JSON of an object's member, or "" if it has none. The key is compared as it is written. */
export function member(object: string, key: string): string {
  let depth = 0;
  let start = 0;
  let name = "";
  for (let i = 0; i < object.length; i++) {
    const c = object.charAt(i);
    if (c == '"') {
      while (++i < object.length && object.charAt(i) != '"') {
        if (object.charAt(i) == "\\") i++;
      }
    } else if (c == "{" || c == "[") {
      if (++depth == 1) start = i + 1;
    } else if (depth > 1) {
      if (c == "}" || c == "]") depth--;
    } else if (c == ":" || c == "," || c == "}") {
      const text = object.slice(start, i).trim();
      if (c == ":") name = text;
      else if (name == `"${key}"`) return text;
      start = i + 1;
    }
  }
  return "";
}
