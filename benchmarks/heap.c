// The jobs of heap.cu, on the C library's `malloc`. Compile it as openmp.c is compiled.
#include <math.h>
#include <stdlib.h>

typedef struct Node { int value; struct Node *next; } Node;
typedef struct { float x, y, z, radius; } Sphere;
typedef struct { Sphere **spheres; int count; } Scene;

void small_blocks(int n, int *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        volatile int *block = malloc((1 + i % 24) * sizeof(int));  // Or the compiler would drop the calls.
        block[i % 24] = i;
        out[i] = block[i % 24];
        free((void *)block);
    }
}

void linked_lists(int n, int *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int total = 0;
        Node *head = NULL;
        for (int k = 0; k < 16; k++) {
            Node *node = malloc(sizeof(Node));
            *node = (Node){i ^ k, head};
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
}

void own_arrays(int n, int *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int length = 16 + i % 16, *keys = malloc(length * sizeof(int));
        unsigned seed = i;
        for (int k = 0; k < length; k++) {
            int key = (seed = seed * 1664525 + 1013904223) >> 16, at = k;
            for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
            keys[at] = key;
        }
        out[i] = keys[length / 2];
        free(keys);
    }
}

void make_scene(int count, Scene **scene) {
    Sphere **spheres = malloc(count * sizeof(Sphere *));
    for (int k = 0; k < count; k++) {
        spheres[k] = malloc(sizeof(Sphere));
        *spheres[k] = (Sphere){k % 64, k / 64, 1, 0.25f * (k % 3)};
    }
    *scene = malloc(sizeof(Scene));
    **scene = (Scene){spheres, count};
}

static float gap(const Sphere *sphere, float x, float y) {
    float dx = sphere->x - x, dy = sphere->y - y;
    return dx * dx + dy * dy + sphere->z - sphere->radius;
}

void every_object(int n, Scene **scene, float *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        float least = 1e30f;
        for (int k = 0; k < (*scene)->count; k++) least = fminf(least, gap((*scene)->spheres[k], i % 61, i % 67));
        out[i] = least;
    }
}

void random_objects(int n, Scene **scene, float *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        unsigned seed = i;
        float total = 0;
        for (int k = 0; k < 64; k++) {
            seed = seed * 1664525 + 1013904223;
            total += gap((*scene)->spheres[seed >> 20], 1, 2);
        }
        out[i] = total;
    }
}
