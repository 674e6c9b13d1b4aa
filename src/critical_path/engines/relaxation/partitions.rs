//! The ways to split a few elements into classes, which are the layouts up to the names of labels.

/// One partition. Its first element is the anchor and its last a supernode; the rows of that
/// supernode's column stand between them, and are the bits of the masks.
#[derive(Clone, Copy)]
pub(super) struct Partition {
    /// Four bits for each element. Classes are numbered as they first appear.
    labels: u64,
    classes: u8,
    /// The rows in another class than the supernode.
    pub(super) remote: u16,
    /// The rows in the anchor's class.
    pub(super) anchored: u16,
    /// Whether the supernode is in the anchor's class.
    pub(super) is_anchored: bool,
    /// The messages of the supernode's broadcast, if blocks are counted and if ranks are.
    pub(super) messages: [u8; 2],
}

impl Partition {
    pub(super) fn label(&self, element: usize) -> usize {
        (self.labels >> (4 * element)) as usize & 15
    }

    /// With one more element, after the anchor and `rows` others.
    fn extended(&self, rows: usize, label: usize) -> Self {
        let (mut remote, mut anchored, mut remote_classes) = (0_u16, 0, 0_u16);
        for row in 0..rows {
            let class = self.label(1 + row);
            remote |= u16::from(class != label) << row;
            anchored |= u16::from(class == 0) << row;
            remote_classes |= u16::from(class != label) << class;
        }
        Self {
            labels: self.labels | (label as u64) << (4 * (1 + rows)),
            classes: self.classes.max(label as u8 + 1),
            remote,
            anchored,
            is_anchored: label == 0,
            messages: [remote, remote_classes].map(|set| set.count_ones() as u8),
        }
    }
}

/// All partitions into at most some number of classes, by the number of elements after the anchor.
pub(super) struct Partitions {
    pub(super) lists: Vec<Vec<Partition>>,
    /// Where each partition's extensions start in the next list, and then that list's length.
    pub(super) extensions: Vec<Vec<u32>>,
}

impl Partitions {
    /// The anchor, the rows and the supernode must fit sixteen labels.
    pub(super) const MOST_ROWS: usize = 12;

    /// For columns of as many rows as have at most `most` partitions, and of one row at least.
    pub(super) fn new(classes: u32, most: usize) -> Self {
        let anchor =
            Partition { labels: 0, classes: 1, remote: 0, anchored: 0, is_anchored: true, messages: [0; 2] };
        let (mut lists, mut extensions) = (vec![vec![anchor]], Vec::new());
        for rows in 0..=Self::MOST_ROWS {
            let (mut list, mut starts) = (Vec::new(), vec![0]);
            for shorter in &lists[rows] {
                let labels = 0..classes.min(u32::from(shorter.classes) + 1) as usize;
                list.extend(labels.map(|label| shorter.extended(rows, label)));
                starts.push(list.len() as u32);
            }
            if rows > 1 && list.len() > most {
                break;
            }
            lists.push(list);
            extensions.push(starts);
        }
        Self { lists, extensions }
    }

    pub(super) fn most_rows(&self) -> usize {
        self.lists.len() - 2
    }

    /// For each partition of `count` elements after the anchor, the index of what it says about the
    /// anchor and the elements in the mask `kept`.
    pub(super) fn restrictions(&self, count: usize, kept: u16) -> Vec<u32> {
        let restrict = |partition: &Partition| {
            let (mut names, mut used, mut index) = ([None; 16], 1, 0);
            names[0] = Some(0);
            for (length, element) in (0..count).filter(|element| kept >> element & 1 == 1).enumerate() {
                let name = *names[partition.label(1 + element)].get_or_insert(used);
                used = used.max(name + 1);
                index = self.extensions[length][index as usize] + name;
            }
            index
        };
        self.lists[count].iter().map(restrict).collect()
    }
}
