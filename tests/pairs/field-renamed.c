// old
struct size { int w, h; };
struct size f(struct size s) { return (struct size){s.h, s.w}; }

// new
struct size { int width, height; };
struct size f(struct size s) { return (struct size){s.height, s.width}; }

// broken
struct size { int width, height; };
struct size f(struct size s) { return (struct size){s.width, s.height}; }
