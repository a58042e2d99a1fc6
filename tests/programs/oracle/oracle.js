function show(label, level, numbers, xs, tree) {
    const links = [];
    for (; tree; tree = tree.next) links.push(tree.value);
    console.log([label, level, ...numbers, ...xs, ...links].join(' '));
}

FUNCTIONS

function main(n, hidden) {
    const xs = Array.from({ length: 300 }, (_, index) => (index === 200 ? hidden : index % 97));
    let tree = null;
    for (let depth = 6; depth >= 0; depth--) tree = { value: depth === 5 ? hidden : depth, next: tree };
    for (let turn = 0; turn < 2; turn++) {
        try {
            console.log(String(drive((n + turn * 31) % 97, 7, xs, treeLEVEL)));
        } catch (error) {
            if (!error.message.startsWith('fault')) throw error;
            console.log('failed');
        }
    }
}

main(Number(process.argv[2]), Number(process.argv[3]));
