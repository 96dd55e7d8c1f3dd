static int pick(int which, ...) {
    va_list rest;
    va_start(rest, which);
    int a = va_arg(rest, int), b = va_arg(rest, int);
    va_end(rest);
    return which ? b : a;
}

// old
int f(int w, int x, int y) { return pick(w, x, y); }

// new
int f(int w, int x, int y) { return w ? y : x; }

// broken
int f(int w, int x, int y) { return pick(w, y, x); }
