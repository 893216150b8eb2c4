/** Just enough JSON. TeaVM cannot compile org.json for WASI. */
final class Json {
    /** The JSON of an object's member, or null. The key is compared as it is written. */
    static String member(String object, String key) {
        int depth = 0;
        int start = 0;
        String name = "";
        for (int i = 0; i < object.length(); i++) {
            char c = object.charAt(i);
            if (c == '"') {
                while (object.charAt(++i) != '"') {
                    if (object.charAt(i) == '\\') i++;
                }
            } else if (c == '{' || c == '[') {
                if (++depth == 1) start = i + 1;
            } else if (depth > 1) {
                if (c == '}' || c == ']') depth--;
            } else if (c == ':' || c == ',' || c == '}') {
                String text = object.substring(start, i).trim();
                if (c == ':') name = text;
                else if (name.equals('"' + key + '"')) return text;
                start = i + 1;
            }
        }
        return null;
    }
}
