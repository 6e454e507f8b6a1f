//! The inline markup of one run of text.

use std::ops::Range;

use super::lexeme::{Kind, Lexeme};
use crate::translate::protect::OBJECT;

pub struct Node {
    /// What it covers of the run's text.
    pub text: Range<usize>,
    /// Its markup in the source: before its children, and after them.
    pub open: Range<usize>,
    pub close: Range<usize>,
    pub children: Vec<Node>,
    /// Its text is one [`OBJECT`].
    pub is_object: bool,
    /// It stands for the space before it.
    pub is_gap: bool,
}

/// The text of paired lexemes, and the nodes over it.
pub fn build(lexemes: &[Lexeme]) -> (String, Vec<Node>) {
    let mut text = String::new();
    let (nodes, _) = children(&mut lexemes.iter(), &mut text);
    (text, nodes)
}

/// Reads up to the end of the element that is open, and returns its closing markup too.
fn children<'a>(lexemes: &mut impl Iterator<Item = &'a Lexeme>, text: &mut String) -> (Vec<Node>, Range<usize>) {
    let mut nodes = vec![];
    while let Some(Lexeme { kind, range }) = lexemes.next() {
        let is_gap = *kind == Kind::Gap;
        text.extend(is_gap.then_some(' '));
        let (start, mut inner) = (text.len(), Default::default());
        match kind {
            Kind::Text(own) => {
                *text += own;
                continue;
            }
            Kind::Close(_) => return (nodes, range.clone()),
            Kind::Open(_) => inner = children(lexemes, text),
            Kind::Object => text.push(OBJECT),
            Kind::Point | Kind::Gap | Kind::Break => {}
        }
        let ((children, close), is_object) = (inner, *kind == Kind::Object);
        nodes.push(Node { text: start..text.len(), open: range.clone(), close, children, is_object, is_gap });
    }
    (nodes, 0..0)
}

/// Where each node starts and ends in the text, in order.
pub fn offsets(nodes: &[Node]) -> Vec<usize> {
    let of_node = |node: &Node| [vec![node.text.start], offsets(&node.children), vec![node.text.end]].concat();
    nodes.iter().flat_map(of_node).collect()
}

/// The offsets of the characters that stand in for objects. The text may also hold that character as itself.
pub fn objects(nodes: &[Node]) -> Vec<usize> {
    nodes.iter().flat_map(|node| if node.is_object { vec![node.text.start] } else { objects(&node.children) }).collect()
}
