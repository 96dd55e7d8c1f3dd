void emit(unsigned);

// old
void f(unsigned t, unsigned t0) { emit(t); emit(t0); emit(1); emit(t); emit(2); emit(t0); }

// broken
void f(unsigned t, unsigned t0) { emit(t); emit(t0); emit(1); emit(t0); emit(2); emit(t0); }
