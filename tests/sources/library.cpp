// Exceptions, virtual calls, atomics, vectors and computed gotos, with no header needed.
typedef float Lanes __attribute__((vector_size(16)));
struct Shape { virtual ~Shape(); virtual long double area() const = 0; };
struct Square : Shape { long double side; long double area() const override { return side * side; } };
template <class T> struct Guard { T *held; ~Guard() { delete held; } };
thread_local int calls;
void may_throw(const char *, ...);

int measure(int which, __int128 wide, Lanes lanes) {
  static void *next[] = {&&small, &&large};
  Guard<Shape> guard{new Square};
  try { may_throw("caf\xe9 /* ; \"", wide); } catch (int code) { return code; } catch (...) { throw; }
  __atomic_fetch_add(&calls, 1, __ATOMIC_ACQ_REL);
  lanes = __builtin_shufflevector(lanes, lanes * 2, 1, 4, -1, 3);
  goto *next[which & 1];
small:
  switch (which) { case 2: return lanes[0]; case 4: return -1; }
large:
  return guard.held->area();
}
