# MDEM on numeric attributes, for: mdem verify --command "awk -f docs/mdem.awk"

# Reads JSON into J and size. The first training value is J["/train/X/1/1"].
function token(    t) {
    match(text, /"[^"]*"|[][{}]|[^][{}",: ]+/)
    t = substr(text, RSTART, RLENGTH)
    text = substr(text, RSTART + RLENGTH)
    return t
}
function read(path, t,    key) {
    if (t == "[") while ((t = token()) != "]") read(path "/" (++size[path]), t)
    else if (t == "{") while ((key = token()) != "}") { gsub(/"/, "", key); read(path "/" key, token()) }
    else J[path] = t
}

# The moment of attribute j in class c. It leaves the class's count in n.
function moment(c, j,    i, sum, mean) {
    n = 0
    for (i = 1; i <= rows; i++) if (y[i] == c) { n += w[i]; sum += w[i] * x[i, j] }
    mean = sum / (n ? n : 1)
    if (p == 1 || !n) return mean
    sum = 0
    for (i = 1; i <= rows; i++) if (y[i] == c) sum += w[i] * (x[i, j] - mean) ^ p
    return sum / n
}
# Measuring from the first row keeps the digits of timestamps.
function place(i, path,    j) {
    for (j = 1; j <= width; j++) x[i, j] = J[path "/" j] - J["/train/X/1/" j]
}
# The last row joins class c on trial.
function score(c,    j, before, count, after, total) {
    for (j = 1; j <= width; j++) if (r[j]) {
        y[rows] = ""; before = moment(c, j); count = n
        y[rows] = c; after = moment(c, j)
        total += (count * (after - before) / r[j] ^ p) ^ 2
    }
    y[rows] = ""
    return sqrt(total)
}

/"ippm"|"nominal"|null/ { print "{\"unsupported\": true}"; exit }
{
    text = $0; read("", token())
    p = J["/parameters/order"] + 0; scaled = J["/parameters/scale"] == "\"range\""
    width = size["/attributes"]; classes = size["/classes"]; rows = size["/train/y"]
    for (i = 1; i <= rows; i++) {
        place(i, "/train/X/" i); y[i] = J["/train/y/" i]; w[i] = J["/train/weights/" i] + 0
        if (w[i]) for (j = 1; j <= width; j++) {
            if (!(j in low) || x[i, j] < low[j]) low[j] = x[i, j]
            if (!(j in high) || x[i, j] > high[j]) high[j] = x[i, j]
            r[j] = scaled ? high[j] - low[j] : 1
        }
    }
    for (t = 1; t <= size["/test/X"]; t++) {
        place(++rows, "/test/X/" t); w[rows] = 1
        largest = 0; lowest = -1; line = ""
        for (k = 1; k <= classes; k++) {
            moment(J["/classes/" k], 1); weight[k] = n
            if (n > largest) largest = n
        }
        for (k = 1; k <= classes; k++) {
            s[k] = weight[k] >= 3 || (weight[k] && largest < 3) ? score(J["/classes/" k]) : -1
            if (s[k] >= 0 && (lowest < 0 || s[k] < lowest)) lowest = s[k]
            line = line (k > 1 ? ", " : "") (s[k] < 0 ? "null" : sprintf("%g", s[k]))
        }
        for (k = 1; s[k] < 0 || s[k] > lowest * (1 + 1e-9) + scaled * 1e-12; k++) continue
        if (J["/parameters/evolve"] == "true") y[rows] = J["/classes/" k]
        predicted = predicted (t > 1 ? ", " : "") J["/classes/" k]
        scores = scores (t > 1 ? ", " : "") "[" line "]"
    }
    print "{\"predicted\": [" predicted "], \"scores\": [" scores "]}"
}
