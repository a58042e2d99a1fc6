/** Work that the JVM does quickly, unless a debugger is in its way. */
class Heavy {
    static long mix(long state) {
        if (state == 0) return 1;
        return state * 31 + (state >>> 7) | 1;
    }

    static long churn(long rounds) {
        long state = 1;
        for (long round = 0; round < rounds; round++) state = mix(state);
        return state;
    }

    static int descend(int depth) {
        try {
            if (depth == 0) throw new IllegalStateException("too deep"); // @deep
            return descend(depth - 1);
        } finally {
            mix(depth);
        }
    }
}
