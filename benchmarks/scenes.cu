// A small path tracer whose shapes and surfaces are objects on the device heap, with virtual functions.
// scenes.cpp includes this file, so both sides run the same code.

struct Vector {
    float x, y, z;
    __device__ Vector operator+(const Vector &v) const { return {x + v.x, y + v.y, z + v.z}; }
    __device__ Vector operator-(const Vector &v) const { return {x - v.x, y - v.y, z - v.z}; }
    __device__ Vector operator*(float s) const { return {x * s, y * s, z * s}; }
    __device__ float dot(const Vector &v) const { return x * v.x + y * v.y + z * v.z; }
    __device__ Vector unit() const { return *this * (1 / sqrtf(dot(*this))); }
};

struct Ray {
    Vector from, along;  // `along` has length 1.
};

// From -1 to 1.
__device__ float jitter(unsigned &seed) {
    seed = seed * 747796405u + 2891336453u;
    return (int)((seed ^ seed >> 15) * 277803737u) * 0x1p-31f;
}

// ---- Surfaces

struct Surface {
    // Turns the ray, and gives the share of its light that is left.
    __device__ virtual float bounce(Vector &along, const Vector &normal, unsigned &seed) const = 0;
};

struct Matte : Surface {
    float shade;
    __device__ Matte(float shade) : shade(shade) {}
    __device__ float bounce(Vector &along, const Vector &normal, unsigned &seed) const override {
        along = (normal + Vector{jitter(seed), jitter(seed), jitter(seed)} * 0.55f).unit();
        return shade;
    }
};

struct Mirror : Surface {
    __device__ float bounce(Vector &along, const Vector &normal, unsigned &) const override {
        along = (along - normal * (2 * along.dot(normal))).unit();
        return 0.9f;
    }
};

// ---- Shapes

constexpr float NEAREST = 1e-2f, FARTHEST = 1e4f;

struct Hit {
    float distance;
    Vector normal;
    const Surface *surface;
};

struct Shape {
    // Records where the ray meets this shape, if that is nearer than the hit so far.
    __device__ virtual void meet(const Ray &ray, Hit &hit) const = 0;
};

struct Ball : Shape {
    Vector centre;
    float radius;
    const Surface *surface;
    __device__ Ball(Vector centre, float radius, const Surface *surface)
        : centre(centre), radius(radius), surface(surface) {}
    __device__ void meet(const Ray &ray, Hit &hit) const override {
        Vector to_centre = centre - ray.from;
        float middle = to_centre.dot(ray.along);
        float squared = middle * middle - to_centre.dot(to_centre) + radius * radius;
        if (squared <= 0) return;
        float distance = middle - sqrtf(squared);
        if (distance > NEAREST && distance < hit.distance)
            hit = {distance, (ray.along * distance - to_centre) * (1 / radius), surface};
    }
};

struct Floor : Shape {
    const Surface *surface;
    __device__ Floor(const Surface *surface) : surface(surface) {}
    __device__ void meet(const Ray &ray, Hit &hit) const override {
        float distance = -ray.from.y / ray.along.y;
        if (distance > NEAREST && distance < hit.distance) hit = {distance, {0, 1, 0}, surface};
    }
};

struct List : Shape {
    Shape **items;
    int count;
    __device__ List(Shape **items, int count) : items(items), count(count) {}
    __device__ void meet(const Ray &ray, Hit &hit) const override {
        for (int i = 0; i < count; i++) items[i]->meet(ray, hit);
    }
};

// A node of a bounding-volume hierarchy: two shapes that lie inside a sphere.
struct Pair : Shape {
    Vector centre;
    float radius;
    const Shape *first, *second;
    __device__ Pair(Vector centre, float radius, const Shape *first, const Shape *second)
        : centre(centre), radius(radius), first(first), second(second) {}
    __device__ void meet(const Ray &ray, Hit &hit) const override {
        Vector to_centre = centre - ray.from;
        float middle = to_centre.dot(ray.along);
        if (middle < -radius || middle - radius > hit.distance) return;
        if (to_centre.dot(to_centre) - middle * middle > radius * radius) return;
        first->meet(ray, hit);
        second->meet(ray, hit);
    }
};

// ---- Scenes: a floor, and a square of balls that is 8 wide

__device__ Vector place(float column, float row, int side) {
    float pitch = 8.0f / side;
    return {column * pitch - 4, 0.35f * pitch, row * pitch - 4};
}

__device__ Shape *ball_at(int column, int row, int side) {
    unsigned seed = 977 * (row * side + column);
    Surface *surface = jitter(seed) > 0.5f ? (Surface *)new Mirror : new Matte(0.6f + 0.3f * jitter(seed));
    Vector centre = place(column + 0.5f, row + 0.5f, side);
    return new Ball(centre, centre.y, surface);
}

__device__ Shape *tree_of(int column, int row, int width, int depth, int side) {
    if (width * depth == 1) return ball_at(column, row, side);
    int across = width >= depth ? width / 2 : 0, down = across ? 0 : depth / 2;
    Shape *first = tree_of(column, row, width - across, depth - down, side);
    Shape *second = tree_of(column + across, row + down, width - across, depth - down, side);
    float radius = 4.0f / side * sqrtf(width * width + depth * depth);
    return new Pair(place(column + 0.5f * width, row + 0.5f * depth, side), radius, first, second);
}

// `side` is a power of two.
__global__ void build(int side, int is_tree, Shape **world) {
    int count = is_tree ? 1 : side * side;
    Shape **items = new Shape *[count + 1];
    for (int i = 0; i < count; i++)
        items[i] = is_tree ? tree_of(0, 0, side, side, side) : ball_at(i % side, i / side, side);
    items[count] = new Floor(new Matte(0.5f));
    *world = new List(items, count + 1);
}

constexpr int SAMPLES = 4, MOST_BOUNCES = 8;

__device__ float light_along(Ray ray, const Shape *world, unsigned &seed) {
    float share = 1;
    for (int bounces = 0; bounces < MOST_BOUNCES; bounces++) {
        Hit hit = {FARTHEST, {}, nullptr};
        world->meet(ray, hit);
        if (!hit.surface) return share * (0.7f + 0.3f * ray.along.y);
        ray.from = ray.from + ray.along * hit.distance;
        share *= hit.surface->bounce(ray.along, hit.normal, seed);
    }
    return 0;
}

__device__ float pixel(int x, int y, int n, const Shape *world) {
    unsigned seed = 9781 * (y * n + x);
    float sum = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        float right = (x + 0.5f * jitter(seed)) / n - 0.5f, up = -(y + 0.5f * jitter(seed)) / n;
        sum += light_along({{0, 3, -7}, Vector{right, up, 1}.unit()}, world, seed);
    }
    return sum / SAMPLES;
}

#ifdef __CUDACC__
__global__ void render(int n, Shape **world, float *picture) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n) picture[y * n + x] = pixel(x, y, n, *world);
}
#endif
