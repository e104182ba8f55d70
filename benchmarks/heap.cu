// Kernels that use the device heap. heap.c has their twins.
struct Node { int value; Node *next; };
struct Sphere { float x, y, z, radius; };
struct Scene { Sphere **spheres; int count; };

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Little but `malloc` and `free`.
__global__ void small_blocks(int n, int *out) {
    int i = thread(), *block = (int *)malloc((1 + i % 24) * sizeof(int));
    block[i % 24] = i;
    out[i] = block[i % 24];
    free(block);
}

__global__ void linked_lists(int n, int *out) {
    int i = thread(), total = 0;
    Node *head = nullptr;
    for (int k = 0; k < 16; k++) {
        Node *node = (Node *)malloc(sizeof(Node));
        *node = {i ^ k, head};
        head = node;
    }
    while (head) {
        Node *next = head->next;
        total += head->value;
        free(head);
        head = next;
    }
    out[i] = total;
}

// Each thread sorts an array of its own.
__global__ void own_arrays(int n, int *out) {
    int i = thread(), length = 16 + i % 16, *keys = (int *)malloc(length * sizeof(int));
    unsigned seed = i;
    for (int k = 0; k < length; k++) {
        int key = (seed = seed * 1664525 + 1013904223) >> 16, at = k;
        for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
        keys[at] = key;
    }
    out[i] = keys[length / 2];
    free(keys);
}

__global__ void make_scene(int count, Scene **scene) {
    Sphere **spheres = (Sphere **)malloc(count * sizeof(Sphere *));
    for (int k = 0; k < count; k++) {
        spheres[k] = (Sphere *)malloc(sizeof(Sphere));
        *spheres[k] = {float(k % 64), float(k / 64), 1, 0.25f * (k % 3)};
    }
    *scene = (Scene *)malloc(sizeof(Scene));
    **scene = {spheres, count};
}

__device__ float gap(const Sphere *sphere, float x, float y) {
    float dx = sphere->x - x, dy = sphere->y - y;
    return dx * dx + dy * dy + sphere->z - sphere->radius;
}

// As in a ray tracer, every thread follows a stored pointer to every object.
__global__ void every_object(int n, Scene **scene, float *out) {
    int i = thread();
    float least = 1e30f;
    for (int k = 0; k < (*scene)->count; k++) least = fminf(least, gap((*scene)->spheres[k], i % 61, i % 67));
    out[i] = least;
}

// The threads follow different pointers.
__global__ void random_objects(int n, Scene **scene, float *out) {
    unsigned i = thread(), seed = i;
    float total = 0;
    for (int k = 0; k < 64; k++) {
        seed = seed * 1664525 + 1013904223;
        total += gap((*scene)->spheres[seed >> 20], 1, 2);
    }
    out[i] = total;
}
